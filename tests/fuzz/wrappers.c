#include "wrappers.h"

#include <arpa/inet.h>
#include <string.h>
#include <zip.h>
#include <zlib.h>

#include "formats/npz.h"

void wrap_nothing(FILE *file, const uint8_t *bytes, size_t size) {
    fwrite(bytes, 1, size, file);
}

void wrap_record(FILE *file, const uint8_t *bytes, size_t size) {
    const uint8_t *end = size && *bytes == '{' ? memchr(bytes, '\n', size) : nullptr;
    if (end)
        fwrite(&(uint64_t){end + 1 - bytes}, sizeof(uint64_t), 1, file);
    wrap_nothing(file, bytes, size);
}

static void add_member(zip_t *zip, const char *name, const uint8_t *bytes, size_t size) {
    zip_set_file_compression(zip, zip_file_add(zip, name, zip_source_buffer(zip, bytes, size, 0), 0),
                             ZIP_CM_STORE, 0);
}

void wrap_array(FILE *file, const uint8_t *bytes, size_t size) {
    if (!size || *bytes != (uint8_t)*NPY_MAGIC)
        return wrap_nothing(file, bytes, size);
    const uint8_t *second = memmem(bytes + 1, size - 1, NPY_MAGIC, strlen(NPY_MAGIC));
    zip_source_t *memory = zip_source_buffer_create(nullptr, 0, 0, nullptr);
    zip_t *zip = zip_open_from_source(memory, ZIP_TRUNCATE, nullptr);
    zip_source_keep(memory);
    add_member(zip, "dist.npy", bytes, second ? (size_t)(second - bytes) : size);
    if (second)
        add_member(zip, "omega.npy", second, bytes + size - second);
    zip_close(zip);
    zip_source_open(memory);
    char block[BUFSIZ];
    for (zip_int64_t count; (count = zip_source_read(memory, block, sizeof block)) > 0;)
        fwrite(block, 1, count, file);
    zip_source_close(memory);
    zip_source_free(memory);
}

/* A chunk is a length, a type, the data, and a checksum of the last two. */
void wrap_checksums(FILE *file, const uint8_t *bytes, size_t size) {
    const size_t word = sizeof(uint32_t), signature = 8;
    size_t at = MIN(size, signature);
    wrap_nothing(file, bytes, at);
    for (uint32_t length; at + 3 * word <= size; at += length + 3 * word) {
        length = ntohl(*(uint32_t *)memcpy(&length, bytes + at, word));
        if (length > size - at - 3 * word)
            break;
        wrap_nothing(file, bytes + at, length + 2 * word);
        fwrite(&(uint32_t){htonl(crc32(0, bytes + at + word, length + word))}, word, 1, file);
    }
    wrap_nothing(file, bytes + at, size - at);
}

#include "formats/safetensors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/memory.h"
#include "formats/header.h"
#include "formats/signature.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "safetensors files are little-endian");

enum { PREFIX = 8, DATA_ALIGNMENT = 64, LONGEST_HEADER = 16 << 20, LARGE_DATA = 4 << 20 };

/* The header's length if `start`, the first PREFIX + 1 bytes, could begin a record, else 0. */
static size_t header_length(const uint8_t *start) {
    uint64_t length;
    memcpy(&length, start, PREFIX);
    return start[PREFIX] == '{' && length <= LONGEST_HEADER ? length : 0;
}

bool safetensors_follows(Input *input) {
    const uint8_t *start;
    return input_peek(input, PREFIX + 1, &start) == PREFIX + 1 && header_length(start);
}

static bool cut_short(const Input *input, Error *error) {
    return !input_failed(input, error) && error_set(error, "the data ends in the middle of a record");
}

/* Each array gets aligned memory, wherever it lies in the file. */
static bool read_data(Input *input, Record *record, size_t size, Error *error) {
    size_t room = size + (size_t)(record->count + 1) * DATA_ALIGNMENT;
    bool large = room > LARGE_DATA;
    char *data = !large ? malloc(room) : room < machine_free_memory() ? memory_map(room) : nullptr;
    if (!data)
        return error_set(error, "no memory for a record of %.2f GB", 1e-9 * (double)size);
    record_own(record, (Storage){data, large ? memory_mapped_size(room) : 0});
    for (int k = 0; k < record->count; k++) {
        Array *array = &record->arrays[k];
        array->data = data + -(uintptr_t)data % DATA_ALIGNMENT;
        data = (char *)array->data + array_bytes(array);
        if (input_read(input, array->data, array_bytes(array)) < array_bytes(array))
            return cut_short(input, error);
    }
    return true;
}

static bool read_record(Input *input, Record *record, Error *error) {
    const uint8_t *start;
    if (input_peek(input, PREFIX + 1, &start) < PREFIX + 1)
        return cut_short(input, error);
    size_t length = header_length(start), data_size = 0;
    if (!length)
        return error_set(error, "this is not the start of a record");
    char *header = NEW(char, PREFIX + length);
    bool valid = (input_read(input, header, PREFIX + length) == PREFIX + length || cut_short(input, error)) &&
                 header_parse(header + PREFIX, length, record, &data_size, error);
    free(header);
    return valid && read_data(input, record, data_size, error);
}

ReadResult safetensors_read(Input *input, Record *record, Error *error) {
    const uint8_t *start;
    if (!input_peek(input, 1, &start))
        return input_failed(input, error) ? READ_ERROR : READ_END;
    return read_record(input, record, error) ? READ_OK : READ_ERROR;
}

static bool parse_file(uint8_t *bytes, size_t size, Record *record, Error *error) {
    size_t length = header_length(bytes), data_size = 0;
    const char *known = length ? nullptr : signature_describe(bytes, size);
    if (!length)
        return error_set(error, "it is not a safetensors file%s%s", known ? ", but " : "", known ? known : "");
    if (PREFIX + length > size)
        return error_set(error, "it is cut short, inside its header");
    if (!header_parse((char *)bytes + PREFIX, length, record, &data_size, error))
        return false;
    size_t expected = PREFIX + length + data_size;
    if (size != expected)
        return error_set(error, "it is %s: %zu bytes instead of %zu",
                         size < expected ? "cut short" : "too long", size, expected);
    bytes += PREFIX + length;
    for (int k = 0; k < record->count; bytes += array_bytes(&record->arrays[k++]))
        record->arrays[k].data = bytes;
    return true;
}

/* After a failure it has no block. */
static Storage map_file(const char *path, Error *error) {
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a named pipe must not hold us up */
    if (descriptor < 0) {
        error_set(error, "cannot read %s: %s", path, strerror(errno));
        return (Storage){};
    }
    bool regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    size_t size = regular ? status.st_size : 0;
    void *bytes = size > PREFIX ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
    const char *cause = !regular         ? "it is not a regular file"
                        : size == 0      ? "it is empty"
                        : size <= PREFIX ? "it is cut short"
                                         : strerror(errno);
    close(descriptor);
    if (bytes == MAP_FAILED) {
        error_set(error, "%s: %s", path, cause);
        return (Storage){};
    }
    madvise(bytes, size, MADV_HUGEPAGE); /* read in large pages, ESM-2 takes no time to map and unmap */
    return (Storage){bytes, size};
}

bool safetensors_map(const char *path, Record *record, Error *error) {
    Storage file = map_file(path, error);
    if (!file.block)
        return false;
    record_own(record, file);
    return parse_file(file.block, file.mapped, record, error) || error_prefix(error, "%s", path);
}

/* The order of writing: wide types first, so that every array is aligned for a reader that maps the file. */
static const Array **in_file_order(const Record *record) {
    const Array **order = NEW(const Array *, record->count);
    for (int size = 8, count = 0; size > 0; size /= 2)
        for (int k = 0; k < record->count; k++)
            if (array_type_size(record->arrays[k].type) == (size_t)size)
                order[count++] = &record->arrays[k];
    return order;
}

void safetensors_write(FILE *file, const Record *record) {
    const Array **order = in_file_order(record);
    char *text = header_format(record, order);
    uint64_t length = ROUND_UP(PREFIX + strlen(text), DATA_ALIGNMENT) - PREFIX;
    fwrite(&length, PREFIX, 1, file);
    fprintf(file, "%-*s", (int)length, text);
    for (int k = 0; k < record->count; k++)
        fwrite(order[k]->data, 1, array_bytes(order[k]), file);
    free(text);
    free(order);
}

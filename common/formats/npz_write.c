#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zip.h>

#include "base/text.h"
#include "formats/kinds.h"
#include "formats/npz.h"
#include "formats/output.h"
#include "protein/spread.h"

static const int BINS[MAPS] = {36, 24, 24, 12}; /* trRosetta's, after the one for "no contact" */
static const float NEGLIGIBLE = 1e-6f;          /* as 0, these compress */

enum { HEADER_BYTES = 128, HEADER_START = 10, FASTEST = 1, FIRST_DOS_DATE = 1 << 5 | 1 };

/* One .npy file, made a pair at a time as libzip asks for it: the arrays of a long chain take gigabytes. */
typedef struct {
    Geometry geometry;
    Plane map;
    int next_pair;
    size_t start, end; /* of what is made but not yet taken */
    union {
        char bytes[HEADER_BYTES + 1];
        float values[SPREAD_MOST_BINS + 1];
    };
} Member;

static void make_header(Member *member) {
    int length = member->geometry.length, room = HEADER_BYTES - HEADER_START;
    char *text = text_format("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d, %d), }", length,
                             length, BINS[member->map] + 1);
    sprintf(member->bytes, NPY_MAGIC "%c%c%c%c%-*s\n", 1, 0, room, 0, room - 1, text);
    member->next_pair = 0, member->start = 0, member->end = HEADER_BYTES;
    free(text);
}

static bool make_pair(Member *member) {
    if (member->next_pair == member->geometry.length * member->geometry.length)
        return false;
    Spread spread;
    spread.count = BINS[member->map];
    spread_of_planes(&spread, member->map, &member->geometry, member->next_pair++);
    member->values[0] = spread.no_contact;
    for (int bin = 0; bin < spread.count; bin++)
        member->values[1 + bin] = spread.bins[bin] < NEGLIGIBLE ? 0 : spread.bins[bin];
    member->start = 0, member->end = (spread.count + 1) * sizeof(float);
    return true;
}

static size_t take(Member *member, char *to, size_t wanted) {
    size_t given = 0;
    while (given < wanted && (member->start < member->end || make_pair(member))) {
        size_t count = MIN(wanted - given, member->end - member->start);
        memcpy(to + given, (char *)member->values + member->start, count);
        given += count, member->start += count;
    }
    return given;
}

static zip_int64_t serve(void *state, void *data, zip_uint64_t size, zip_source_cmd_t command) {
    Member *member = state;
    zip_stat_t *about = data;
    size_t length = member->geometry.length;
    switch (command) {
    case ZIP_SOURCE_OPEN: make_header(member); return 0;
    case ZIP_SOURCE_READ: return (zip_int64_t)take(member, data, size);
    case ZIP_SOURCE_STAT:
        about->size = HEADER_BYTES + length * length * (BINS[member->map] + 1) * sizeof(float);
        about->valid |= ZIP_STAT_SIZE;
        return sizeof *about;
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
    default: return 0;
    }
}

static bool add(zip_t *zip, Member *member) {
    char *name = text_format("%s.npy", geometry_plane_name(member->map));
    zip_source_t *source = zip_source_function(zip, serve, member);
    zip_int64_t index = source ? zip_file_add(zip, name, source, 0) : -1;
    free(name);
    if (index < 0)
        zip_source_free(source);
    return index >= 0 && zip_set_file_compression(zip, index, ZIP_CM_DEFLATE, FASTEST) == 0 &&
           zip_file_set_dostime(zip, index, 0, FIRST_DOS_DATE, 0) == 0; /* runs repeat */
}

/* An archive that does not exist yet, and is written to this file. libzip's own files would outlast a kill. */
typedef struct {
    FILE *file;
    zip_error_t error;
} Archive;

static zip_int64_t checked(Archive *archive, bool done, zip_int64_t result) {
    if (!done)
        zip_error_set(&archive->error, ZIP_ER_WRITE, errno);
    return done ? result : -1;
}

static zip_int64_t store(void *state, void *data, zip_uint64_t size, zip_source_cmd_t command) {
    Archive *archive = state;
    const zip_source_args_seek_t *place = data;
    switch (command) {
    case ZIP_SOURCE_WRITE:
        return checked(archive, fwrite(data, 1, size, archive->file) == size, (zip_int64_t)size);
    case ZIP_SOURCE_SEEK_WRITE:
        return checked(archive, fseeko(archive->file, place->offset, place->whence) == 0, 0);
    case ZIP_SOURCE_TELL_WRITE: return ftello(archive->file);
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&archive->error, data, size);
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    default: return 0;
    }
}

static bool write_archive(const Output *output, const Record *record, Error *error) {
    Archive archive = {.file = output->file};
    zip_source_t *source = zip_source_function_create(store, &archive, nullptr);
    zip_t *zip = source ? zip_open_from_source(source, ZIP_TRUNCATE, nullptr) : nullptr;
    if (!zip) {
        zip_source_free(source);
        return error_set(error, "cannot write %s", output->path);
    }
    char *comment = text_format(NPZ_COMMENT "%s", record_get(record, "sequence"));
    bool done = zip_set_archive_comment(zip, comment, (zip_uint16_t)strlen(comment)) == 0;
    free(comment);
    Member members[MAPS];
    for (Plane map = 0; done && map < MAPS; map++) {
        members[map] = (Member){.geometry = kind_geometry(record), .map = map};
        done = add(zip, &members[map]);
    }
    if (done && zip_close(zip) == 0)
        return true;
    error_set(error, "cannot write %s: %s", output->path, zip_strerror(zip));
    zip_discard(zip);
    return false;
}

bool npz_write(const char *path, const Record *record, Error *error) {
    Output output;
    bool done = output_open(&output, path, error) && write_archive(&output, record, error) &&
                output_close(&output, error);
    output_abandon(&output);
    return done;
}

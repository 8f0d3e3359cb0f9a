#include <stdlib.h>
#include <string.h>
#include <zip.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/kinds.h"
#include "formats/npz.h"
#include "formats/planes.h"
#include "protein/spread.h"

enum { LONGEST_HEADER = 4096, DISTANCE_BINS = 37, FEWEST_BINS = 3 };
static const float SUM_SLACK = 0.1f;

/* One .npy file of the archive, read a row of pairs at a time. */
typedef struct {
    zip_file_t *file;
    Array row; /* [length, bins], as stored */
    float *values;
    int length, bins;
} Member;

static const char *value_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": (") : "";
}

static bool parse_header(const char *header, Member *member, Error *error) {
    const char *type = value_of(header, "descr"), *rest = value_of(header, "shape");
    member->row.type = text_starts(type, "<f2") ? TYPE_F16 : text_starts(type, "<f4") ? TYPE_F32 : TYPE_F64;
    if (member->row.type == TYPE_F64 && !text_starts(type, "<f8"))
        return error_set(error, "its type is '%.3s', not little-endian floats", type);
    if (!text_starts(value_of(header, "fortran_order"), "False"))
        return error_set(error, "it is in Fortran order; save numpy.ascontiguousarray of it");
    long shape[MOST_RANK];
    int rank = 0;
    for (char *end; rank < MOST_RANK && (shape[rank] = strtol(rest, &end, 10), end != rest);
         rest = end + strspn(end, "L, "))
        rank += rank || shape[rank] != 1; /* a batch of one is no axis */
    if (rank != 3 || shape[0] != shape[1] || shape[2] < FEWEST_BINS || shape[2] > SPREAD_MOST_BINS)
        return error_set(error, "its shape is not (residues, residues, bins)");
    if (shape[0] < SHORTEST_CHAIN || shape[0] > LONGEST_CHAIN)
        return error_set(error, "it has %ld residues, and TDFold takes %d to %d", shape[0], SHORTEST_CHAIN,
                         LONGEST_CHAIN);
    member->length = (int)shape[0], member->bins = (int)shape[2];
    member->row.data = NEW(double, member->length * member->bins);
    member->values = NEW(float, member->length * member->bins);
    return true;
}

static bool read_exactly(Member *member, void *bytes, size_t count, Error *error) {
    return zip_fread(member->file, bytes, count) == (zip_int64_t)count ||
           error_set(error, "it is cut short or damaged");
}

static bool member_open(Member *member, zip_t *zip, const char *name, Error *error) {
    uint8_t start[sizeof NPY_MAGIC + 1], size[4] = {}; /* the magic, two bytes of version; the header's size */
    char header[LONGEST_HEADER + 1] = {};
    *member = (Member){.file = zip_fopen(zip, name, 0)};
    if (!member->file)
        return error_set(error, "%s", zip_strerror(zip));
    if (!read_exactly(member, start, sizeof start, error) ||
        !read_exactly(member, size, start[strlen(NPY_MAGIC)] > 1 ? 4 : 2, error))
        return false;
    size_t length = size[0] | size[1] << 8;
    if (memcmp(start, NPY_MAGIC, strlen(NPY_MAGIC)) != 0 || length > LONGEST_HEADER || size[2] || size[3])
        return error_set(error, "it is not a NumPy array");
    return read_exactly(member, header, length, error) && parse_header(header, member, error);
}

static void member_close(Member *member) {
    if (member->file)
        zip_fclose(member->file);
    free(member->row.data);
    free(member->values);
}

static bool member_next_row(Member *member, Error *error) {
    size_t count = (size_t)member->length * member->bins;
    if (!read_exactly(member, member->row.data, count * array_type_size(member->row.type), error))
        return false;
    array_to_floats(&member->row, 0, count, member->values);
    return true;
}

/* The archive's checksum is tested only by a read past the end. */
static bool member_ends(Member *member, Error *error) {
    char more;
    return zip_fread(member->file, &more, 1) == 0 || error_set(error, "it is damaged");
}

/* No two residues are 2 to 2.5 Å apart, so a first bin with any weight to speak of is "no contact". */
static bool find_layout(zip_t *zip, const char *name, int *length, bool *far_first, Error *error) {
    Member member;
    double first = 0, last = 0;
    bool done = member_open(&member, zip, name, error) &&
                (member.bins == DISTANCE_BINS ||
                 error_set(error, "it has %d bins, where trRosetta and RoseTTAFold have %d", member.bins,
                           DISTANCE_BINS));
    for (int i = 0; done && i < MIN(member.length, SHORTEST_CHAIN) && (done = member_next_row(&member, error));
         i++)
        for (int j = 0; j < member.length; j++)
            first += member.values[j * member.bins], last += member.values[(j + 1) * member.bins - 1];
    *length = member.length;
    *far_first = first > last;
    member_close(&member);
    return done;
}

static bool is_distribution(const float *values, int count) {
    float sum = 0, least = 0;
#pragma omp simd reduction(+ : sum) reduction(min : least)
    for (int k = 0; k < count; k++)
        sum += values[k], least = MIN(least, values[k]);
    return least == 0 && (sum == 0 || fabsf(sum - 1) < SUM_SLACK); /* some programs blank the diagonal */
}

static bool read_rows(Member *member, Plane map, bool far_first, Geometry geometry, Error *error) {
    Spread spread = {.count = member->bins - 1};
    if (member->length != geometry.length)
        return error_set(error, "it is for %d residues, and dist for %d", member->length, geometry.length);
    for (int i = 0; i < member->length; i++) {
        if (!member_next_row(member, error))
            return false;
        for (int j = 0; j < member->length; j++) {
            const float *values = member->values + j * member->bins;
            if (!is_distribution(values, member->bins))
                return error_set(error, "residues %d and %d do not have probabilities that add up to 1", i + 1,
                                 j + 1);
            memcpy(spread.bins, values + far_first, spread.count * sizeof(float));
            spread.no_contact = values[far_first ? 0 : spread.count];
            spread_to_planes(&spread, map, &geometry, i * member->length + j);
        }
    }
    return member_ends(member, error);
}

static bool read_maps(zip_t *zip, Record *record, Error *error) {
    bool done = true, far_first = false;
    for (Plane map = 0; done && map < MAPS; map++) {
        char *name = text_format("%s.npy", geometry_plane_name(map));
        Member member = {};
        int length;
        if (map == PLANE_DIST)
            done = find_layout(zip, name, &length, &far_first, error) && planes_create(record, length, error);
        if (done && zip_name_locate(zip, name, 0) >= 0)
            done = member_open(&member, zip, name, error) &&
                   read_rows(&member, map, far_first, kind_geometry(record), error);
        if (!done)
            error_prefix(error, "the array '%s'", geometry_plane_name(map));
        member_close(&member);
        free(name);
    }
    if (done) {
        Geometry geometry = kind_geometry(record);
        geometry_reconcile(&geometry);
    }
    return done;
}

bool npz_read(const char *path, Record *record, Error *error) {
    int code;
    zip_t *zip = zip_open(path, ZIP_RDONLY, &code);
    if (!zip)
        return error_set(error, "cannot read %s: it is not a whole .npz file", path);
    const char *comment = zip_get_archive_comment(zip, nullptr, 0);
    if (comment && text_starts(comment, NPZ_COMMENT))
        record_set(record, "sequence", "%s", comment + strlen(NPZ_COMMENT));
    bool done = read_maps(zip, record, error) || error_prefix(error, "%s", path);
    zip_discard(zip);
    return done;
}

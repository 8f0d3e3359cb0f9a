#include "formats/planes.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "formats/kinds.h"

bool planes_create(Record *record, int64_t length, Error *error) {
    const char *sequence = record_get(record, "sequence");
    if (length < SHORTEST_CHAIN || length > LONGEST_CHAIN)
        return error_set(error, "it has %lld residues, and TDFold takes %d to %d", (long long)length,
                         SHORTEST_CHAIN, LONGEST_CHAIN);
    if (sequence && (int64_t)strlen(sequence) != length)
        return error_set(error, "its maps are for %lld residues, but its sequence has %zu", (long long)length,
                         strlen(sequence));
    if (!sequence) {
        char *unknown = memset(NEW(char, length + 1), RESIDUE_LETTERS[RESIDUE_UNKNOWN], length);
        record_set(record, "sequence", "%s", unknown);
        free(unknown);
    }
    kind_set(record, KIND_GEOMETRY);
    for (Plane plane = 0; plane < PLANES; plane++)
        if (!record_add(record, (Array){geometry_plane_name(plane), TYPE_U8, 2, {length, length}, nullptr},
                        error))
            return false;
    Geometry geometry = kind_geometry(record);
    geometry_forget_all(&geometry);
    return true;
}

bool planes_copy(Record *record, const Record *from, Error *error) {
    Geometry source = kind_geometry(from);
    if (!planes_create(record, source.length, error))
        return false;
    Geometry geometry = kind_geometry(record);
    for (Plane plane = 0; plane < PLANES; plane++)
        memcpy(geometry.planes[plane], source.planes[plane], (size_t)source.length * source.length);
    geometry_reconcile(&geometry);
    return true;
}

bool planes_have_sequence(const Record *record) {
    const char *sequence = record_get(record, "sequence");
    return sequence[strspn(sequence, &RESIDUE_LETTERS[RESIDUE_UNKNOWN])];
}

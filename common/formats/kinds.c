#include "formats/kinds.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/numbering.h"
#include "protein/msa.h"

static const char *const KIND_NAMES[] = {"sequence", "embedding", "latent",  "geometry", "features",
                                         "frames",   "chain",     "weights", "error",    "unknown"};

/* The real tensors, and an alignment's rows. In a shape, L is the chain's length, A is the number of amino
 * acids, and * is any size: the model decides the widths. */
static const struct {
    Kind kind;
    bool required;
    const char *name, *shape;
    const char *other_shape; /* for a lone template, or for Stable Diffusion */
    const char *instead;     /* a tensor that makes a required one needless */
} TENSORS[] = {
    {KIND_SEQUENCE, false, "contacts", "LL", nullptr, nullptr},
    {KIND_SEQUENCE, false, "odds", "LL", nullptr, nullptr},
    {KIND_SEQUENCE, false, "couplings", "LL", nullptr, nullptr},
    {KIND_SEQUENCE, false, "covariation", "LL*", nullptr, nullptr},
    {KIND_SEQUENCE, false, "hint_single", "L*", nullptr, nullptr},
    {KIND_SEQUENCE, false, "hint_pair", "LL*", nullptr, nullptr},
    {KIND_SEQUENCE, false, "profile", "LA", nullptr, nullptr},
    {KIND_SEQUENCE, false, "rows", "*L", nullptr, nullptr},
    {KIND_SEQUENCE, false, "template", "*L33", "L33", nullptr},
    {KIND_SEQUENCE, false, "match", "*L4", "L4", nullptr},
    {KIND_EMBEDDING, true, "single", "L*", nullptr, "prompt"},
    {KIND_EMBEDDING, true, "pair", "LL*", nullptr, "prompt"},
    {KIND_EMBEDDING, false, "prompt", "2**", nullptr, nullptr},
    {KIND_EMBEDDING, false, "noise", "LL*", nullptr, nullptr},
    {KIND_LATENT, true, "latent", "LL*", "4***", "images"},
    {KIND_LATENT, false, "images", "4**3", nullptr, nullptr},
    {KIND_FEATURES, true, "node", "L*", nullptr, nullptr},
    {KIND_FEATURES, true, "edge", "LL*", nullptr, nullptr},
    {KIND_FRAMES, true, "ca", "L3", nullptr, nullptr},
    {KIND_FRAMES, true, "rotation", "L33", nullptr, nullptr},
    {KIND_FRAMES, true, "plddt", "L", nullptr, nullptr},
    {KIND_FRAMES, false, "residue_logits", "L*", nullptr, nullptr},
    {KIND_FRAMES, false, "restraints", "LL7", nullptr, nullptr},
};

const char *kind_name(Kind kind) {
    return KIND_NAMES[kind];
}

Kind kind_of(const Record *record) {
    Kind kind = 0;
    while (kind < KIND_UNKNOWN && !text_equal(record_get(record, "kind"), KIND_NAMES[kind]))
        kind++;
    return kind;
}

void kind_set(Record *record, Kind kind) {
    record_set(record, "kind", "%s", KIND_NAMES[kind]);
}

void kind_make_error(Record *record, const char *message) {
    Record failed = {};
    static const char *const KEPT[] = {"id", "description", "sample", "samples"};
    for (int k = 0; k < COUNT(KEPT); k++)
        if (record_get(record, KEPT[k]))
            record_set(&failed, KEPT[k], "%s", record_get(record, KEPT[k]));
    kind_set(&failed, KIND_ERROR);
    record_set(&failed, "tool", "%s", program_invocation_short_name);
    record_set(&failed, "error", "%s", message);
    record_destroy(record);
    *record = failed;
}

static bool has_shape(const Array *array, const char *pattern, int length) {
    bool fits = pattern && array->rank == (int)strlen(pattern);
    for (int axis = 0; fits && axis < array->rank; axis++) {
        int64_t size = array->shape[axis];
        char code = pattern[axis];
        fits = code == '*' ? size > 0 : size == (code == 'L' ? length : code == 'A' ? AMINO_ACIDS : code - '0');
    }
    return fits;
}

/* The one of a tensor's two shapes that the array has, or nullptr. */
static const char *pattern_of(const Array *array, int entry, int length) {
    const char *pattern =
        has_shape(array, TENSORS[entry].shape, length) ? TENSORS[entry].shape : TENSORS[entry].other_shape;
    return has_shape(array, pattern, length) ? pattern : nullptr;
}

static bool is_finite(const Array *array) {
    enum { CHUNK = 2048 };
    size_t count = array_count(array);
    int faults = 0;
#pragma omp parallel for reduction(| : faults) if (count > 1 << 20)
    for (size_t first = 0; first < count; first += CHUNK) {
        float values[CHUNK];
        size_t taken = MIN(CHUNK, count - first);
        array_to_floats(array, first, taken, values);
        for (size_t k = 0; k < taken; k++)
            faults |= !(fabsf(values[k]) < INFINITY);
    }
    return !faults;
}

static bool misfit(const Array *array, int length, Error *error) {
    char shape[SHAPE_TEXT];
    return error_set(error, "'%s' is %s %s, which does not fit %d residues (see tdf(5))", array->name,
                     array_type_name(array->type), array_shape_text(array, shape), length);
}

static bool missing(Kind kind, const char *name, Error *error) {
    return error_set(error, "this %s record has no tensor '%s'", KIND_NAMES[kind], name);
}

static bool check_planes(const Record *record, int length, Error *error) {
    for (Plane plane = 0; plane < PLANES; plane++) {
        const Array *array = record_find(record, geometry_plane_name(plane));
        if (!array)
            return missing(KIND_GEOMETRY, geometry_plane_name(plane), error);
        if (array->type != TYPE_U8 || !has_shape(array, "LL", length))
            return misfit(array, length, error);
    }
    Geometry geometry = kind_geometry(record);
    return geometry_check(&geometry, error);
}

static bool check_rows(const Array *rows, Error *error) {
    if (rows->shape[0] > MSA_MOST_EMBEDDED)
        return error_set(error, "'rows' has %lld rows, and the most is %d", (long long)rows->shape[0],
                         MSA_MOST_EMBEDDED);
    for (size_t k = 0; k < array_count(rows); k++)
        if (array_value(rows, k) > MSA_GAP)
            return error_set(error, "'rows' holds %.0f, which is no kind of residue", array_value(rows, k));
    return true;
}

bool kind_check(const Record *record, Error *error) {
    const char *sequence = record_get(record, "sequence");
    if (!sequence || !record_get(record, "id"))
        return error_set(error, "the record's metadata has no '%s'", sequence ? "id" : "sequence");
    int length = (int)strlen(sequence), valid = (int)strspn(sequence, RESIDUE_LETTERS);
    if (valid < length)
        return error_set(error, "residue %d of the record's sequence is not one of %s", valid + 1,
                         RESIDUE_LETTERS);
    if (length < SHORTEST_CHAIN || length > LONGEST_CHAIN)
        return error_set(error, "the chain has %d residues, and TDFold takes %d to %d", length, SHORTEST_CHAIN,
                         LONGEST_CHAIN);
    Kind kind = kind_of(record);
    for (int k = 0; k < COUNT(TENSORS); k++) {
        const Array *array = record_find(record, TENSORS[k].name);
        if (TENSORS[k].kind != kind ||
            (!array &&
             (!TENSORS[k].required || (TENSORS[k].instead && record_find(record, TENSORS[k].instead)))))
            continue;
        if (!array)
            return missing(kind, TENSORS[k].name, error);
        bool is_rows = text_equal(array->name, "rows");
        if (!(is_rows ? array->type == TYPE_U8 : array_type_is_real(array->type)) ||
            !pattern_of(array, k, length))
            return misfit(array, length, error);
        if (is_rows && !check_rows(array, error))
            return false;
        if (!is_finite(array))
            return error_set(error, "'%s' holds numbers that are not finite", array->name);
    }
    return kind != KIND_GEOMETRY || check_planes(record, length, error);
}

static bool crop_axis(Record *record, const char *name, int axis, Range range, Error *error) {
    Array whole = *record_find(record, name), part = whole;
    part.shape[axis] = range.last - range.first + 1;
    char *to = record_add(record, part, error);
    size_t step = array_type_size(whole.type);
    for (int inner = axis + 1; inner < whole.rank; inner++)
        step *= whole.shape[inner];
    for (size_t from = 0; to && from < array_bytes(&whole); from += whole.shape[axis] * step)
        to = mempcpy(to, (char *)whole.data + from + (range.first - 1) * step, part.shape[axis] * step);
    return to;
}

bool kind_crop(Record *record, Range range, Error *error) {
    const char *sequence = record_get_or(record, "sequence", "");
    int length = (int)strlen(sequence), before = numbering_first(record) - 1;
    if (range.last > length)
        return error_set(error, "the range %d-%d passes the end of its %d residues", range.first, range.last,
                         length);
    for (int k = 0; k < COUNT(TENSORS); k++) {
        const Array *array = TENSORS[k].kind == KIND_SEQUENCE ? record_find(record, TENSORS[k].name) : nullptr;
        const char *pattern = array ? pattern_of(array, k, length) : "";
        if (!pattern)
            return misfit(array, length, error);
        for (int axis = 0; pattern[axis]; axis++)
            if (pattern[axis] == 'L' && !crop_axis(record, TENSORS[k].name, axis, range, error))
                return false;
    }
    record_set(record, "sequence", "%.*s", range.last - range.first + 1, sequence + range.first - 1);
    record_set(record, "range", "%d-%d", before + range.first, before + range.last);
    return true;
}

void kind_carry_alignment(Record *to, const Record *from) {
    static const char *const CARRIED[] = {"contacts", "odds", "hint_single", "hint_pair", "profile", "rows"};
    for (int k = 0; record_find(from, "profile") && k < COUNT(CARRIED); k++)
        if (record_find(from, CARRIED[k]))
            record_borrow(to, *record_find(from, CARRIED[k]));
    static const char *const KEYS[] = {"hints_for", "hints_from"};
    for (int k = 0; record_find(to, "hint_pair") && k < COUNT(KEYS); k++)
        if (record_get(from, KEYS[k]))
            record_set(to, KEYS[k], "%s", record_get(from, KEYS[k]));
}

Geometry kind_geometry(const Record *record) {
    Geometry geometry = {.length = (int)strlen(record_get(record, "sequence"))};
    for (Plane plane = 0; plane < PLANES; plane++)
        geometry.planes[plane] = record_find(record, geometry_plane_name(plane))->data;
    return geometry;
}

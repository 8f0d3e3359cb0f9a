#include "formats/weights.h"

#define XXH_INLINE_ALL
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/text.h"
#include "formats/kinds.h"
#include "formats/stream.h"

static Digest spell(uint64_t high, uint64_t low) {
    Digest digest;
    snprintf(digest.hex, sizeof digest.hex, "%016llx%016llx", (unsigned long long)high,
             (unsigned long long)low);
    return digest;
}

Digest weights_digest(const Record *record) {
    uint64_t high = 0, low = 0;
#pragma omp parallel for schedule(dynamic, 4) reduction(+ : high, low)
    for (int k = 0; k < record->count; k++) {
        const Array *array = &record->arrays[k];
        char shape[SHAPE_TEXT];
        char *label =
            text_format("%s %s %s", array->name, array_type_name(array->type), array_shape_text(array, shape));
        XXH128_hash_t hash =
            XXH3_128bits_withSeed(array->data, array_bytes(array), XXH3_64bits(label, strlen(label)));
        high += hash.high64;
        low += hash.low64;
        free(label);
    }
    return spell(high, low);
}

Digest weights_join_digests(const char *first, const char *second) {
    XXH128_hash_t hash = XXH3_128bits_withSeed(second, strlen(second), XXH3_64bits(first, strlen(first)));
    return spell(hash.high64, hash.low64);
}

/* To the nearest, for a finite value of at most LARGEST_HALF. */
static uint16_t half_of(float x) {
    int exponent = MAX(x == 0 ? -14 : ilogbf(x), -14);
    long steps =
        lrintf(ldexpf(fabsf(x), 10 - exponent)); /* with the leading 1, which carries into the exponent */
    return (uint16_t)((signbit(x) ? 0x8000 : 0) + ((exponent + 14) << 10) + steps);
}

bool weights_halve(Record *record, Error *error) {
    for (int k = 0; k < record->count; k++) {
        Array floats = record->arrays[k], halves = floats;
        halves.type = TYPE_F16;
        uint16_t *to = floats.type == TYPE_F32 ? record_add(record, halves, error) : nullptr;
        if (floats.type == TYPE_F32 && !to)
            return false;
        for (size_t n = 0; to && n < array_count(&floats); n++) {
            float x = (float)array_value(&floats, n);
            if (!(fabsf(x) <= LARGEST_HALF))
                return error_set(error, "'%s' holds %g, which half precision cannot", record->arrays[k].name,
                                 x);
            to[n] = half_of(x);
        }
    }
    return true;
}

void weights_seal(Record *record) {
    kind_set(record, KIND_WEIGHTS);
    record_set(record, "digest", "%s", weights_digest(record).hex);
}

bool weights_open(const char *path, Record *record, Digest *digest, Error *error) {
    if (!safetensors_map(path, record, error))
        return false;
    if (record_get(record, "kind") && kind_of(record) != KIND_WEIGHTS)
        return error_set(error, "%s holds a record of kind '%s', not weights", path,
                         record_get(record, "kind"));
    if (record_integer(record, "version", STREAM_VERSION) > STREAM_VERSION)
        return error_set(error, "%s was written by a later release of TDFold", path);
    *digest = weights_digest(record);
    return text_equal(record_get_or(record, "digest", digest->hex), digest->hex) ||
           error_set(error, "%s is damaged: its tensors do not match the digest in its metadata", path);
}

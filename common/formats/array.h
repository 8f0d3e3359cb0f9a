/* A named, typed, contiguous array in host memory: one tensor of a safetensors file. */
#pragma once

#include "base/common.h"

// clang-format off
#define ARRAY_TYPES(X) /* name, bytes */ \
    X(F32, 4) X(F16, 2) X(BF16, 2) X(F64, 8) X(U8, 1) X(I8, 1) X(BOOL, 1) X(U16, 2) X(I16, 2) X(U32, 4) X(I32, 4) \
    X(U64, 8) X(I64, 8)
// clang-format on

#define X(name, bytes) TYPE_##name,
typedef enum { ARRAY_TYPES(X) TYPES } Type;
#undef X

enum { MOST_RANK = 8, SHAPE_TEXT = MOST_RANK * 22 + 3 };

typedef struct {
    const char *name;
    Type type;
    int rank;
    int64_t shape[MOST_RANK];
    void *data; /* may be unaligned in a mapped file */
} Array;

const char *array_type_name(Type type);
size_t array_type_size(Type type);
bool array_type_is_real(Type type);

size_t array_count(const Array *array);
size_t array_bytes(const Array *array);
bool array_same_shape(const Array *a, const Array *b);
const char *array_shape_text(const Array *array, char text[SHAPE_TEXT]); /* "[37, 37, 64]" */

/* Elements of any type. */
void array_to_floats(const Array *array, size_t first, size_t count, float *out);
double array_value(const Array *array, size_t index);

typedef struct {
    double error; /* the relative RMS, or for whole numbers the share that differ */
    double largest;
} Difference;

/* For two arrays of one shape. */
Difference array_difference(const Array *array, const Array *expected);

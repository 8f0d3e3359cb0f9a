/* A tensor is a strided view of a device's memory, passed by value. It always has three axes, and the last is
 * the channels: a pair map is [L, L, C] and a row per residue is [1, L, C]. Operations stretch an axis of size
 * 1, so the second adds to every row of the first, and its transpose to every column.
 *
 * A zeroed tensor stands for "none". Both the C and the CUDA compiler read this file. */
#pragma once

#include "formats/array.h"

enum { AXES = 3 };

typedef struct {
    void *data;
    Type type; /* TYPE_F32, or TYPE_I32 for indices and TYPE_U8 for bins */
    int shape[AXES];
    int64_t stride[AXES]; /* in elements */
} Tensor;

HOST_DEVICE bool tensor_given(Tensor t) {
    return t.shape[0] != 0;
}

HOST_DEVICE int64_t tensor_offset(const Tensor *t, int i, int j) {
    return i * t->stride[0] + j * t->stride[1];
}

/* The first channel of row (i, j). */
HOST_DEVICE float *tensor_row(const Tensor *t, int i, int j) {
    return (float *)t->data + tensor_offset(t, i, j);
}

HOST_DEVICE int32_t *tensor_indices(const Tensor *t, int i, int j) {
    return (int32_t *)t->data + tensor_offset(t, i, j);
}

HOST_DEVICE uint8_t *tensor_bytes(const Tensor *t, int i, int j) {
    return (uint8_t *)t->data + tensor_offset(t, i, j);
}

HOST_DEVICE int64_t tensor_count(Tensor t) {
    return (int64_t)t.shape[0] * t.shape[1] * t.shape[2];
}

/* Whether the elements along an axis are next to each other. */
HOST_DEVICE bool tensor_runs_along(Tensor t, int axis) {
    return t.stride[axis] == 1 || t.shape[axis] == 1;
}

/* Whether the first two axes can be read as one. */
HOST_DEVICE bool tensor_rows_merge(Tensor t) {
    return t.shape[0] == 1 || t.shape[1] == 1 || t.stride[0] == t.shape[1] * t.stride[1];
}

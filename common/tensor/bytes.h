/* A large matrix rounded to bytes, in a layout that CPU kernels read straight from a mapped file.
 *
 * A few of a language model's channels are far larger than the rest, and would take the whole range of a byte.
 * So the weights here, and each row that meets them, are first turned by the same Hadamard transform, which
 * spreads every channel over BYTES_MIXED and leaves their product as it was. */
#pragma once

#include "tensor/layers.h"

/* `values` is [outputs / BYTES_STRIP, inputs / BYTES_GROUP, BYTES_STRIP, BYTES_GROUP]. A weight is its value
 * times its output's scale; `sums` holds the sum of each output's values. */
enum { BYTES_STRIP = 16, BYTES_GROUP = 4, BYTES_MIXED = 32, BYTES_MOST = 127 };

static inline bool bytes_can_hold(int64_t outputs, int64_t inputs) {
    return outputs % BYTES_STRIP == 0 && inputs % BYTES_MIXED == 0;
}

static inline Array bytes_layout(int64_t outputs, int64_t inputs) {
    return (Array){.type = TYPE_I8,
                   .rank = 4,
                   .shape = {outputs / BYTES_STRIP, inputs / BYTES_GROUP, BYTES_STRIP, BYTES_GROUP}};
}

/* In place and unscaled. Channels that are count / BYTES_MIXED apart are mixed, so vectors need no shuffles. */
static inline void bytes_turn(float *row, int count) {
    for (int span = count / 2; span >= count / BYTES_MIXED; span /= 2)
        for (float *low = row; low < row + count; low += 2 * span) {
#pragma omp simd
            for (int k = 0; k < span; k++) {
                float a = low[k], b = low[k + span];
                low[k] = a + b;
                low[k + span] = a - b;
            }
        }
}

/* Rounds a matrix [outputs, inputs] that bytes_can_hold. */
void bytes_round(const Array *matrix, int8_t *values, float *scales, int32_t *sums);

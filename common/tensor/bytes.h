/* A large matrix rounded to bytes, in a layout that CPU kernels read straight from a mapped file. A GPU makes
 * halves of it again: the file is a quarter of the original, and so is the wait for it.
 *
 * A few of a language model's channels are far larger than the rest, and would take the whole range of a byte.
 * So the weights here, and each row that meets them, are first turned by the same Hadamard transform, which
 * spreads every channel over BYTES_MIXED and leaves their product as it was. */
#pragma once

#include "tensor/layers.h"

/* `values` is [outputs / BYTES_STRIP, inputs / BYTES_GROUP, BYTES_STRIP, BYTES_GROUP]. A weight is its value
 * times its output's scale; `sums` holds the sum of each output's values. */
constexpr int BYTES_STRIP = 16;
constexpr int BYTES_GROUP = 4;
constexpr int BYTES_MIXED = 32;
constexpr int BYTES_MOST = 127;

static inline bool bytes_can_hold(int64_t outputs, int64_t inputs) {
    return outputs % BYTES_STRIP == 0 && inputs % BYTES_MIXED == 0;
}

static inline Array bytes_layout(int64_t outputs, int64_t inputs) {
    return (Array){
        nullptr, TYPE_I8, 4, {outputs / BYTES_STRIP, inputs / BYTES_GROUP, BYTES_STRIP, BYTES_GROUP}, nullptr};
}

HOST_DEVICE size_t bytes_place(int output, int input, int inputs) {
    return (size_t)(output - output % BYTES_STRIP) * inputs + input / BYTES_GROUP * BYTES_GROUP * BYTES_STRIP +
           output % BYTES_STRIP * BYTES_GROUP + input % BYTES_GROUP;
}

/* Hadamard's transform of the `ways` channels that are `span` apart in each stretch; `ways` should be constant.
 */
HOST_DEVICE __attribute__((always_inline)) void bytes_mix(float *to, const float *from, int count, int span,
                                                          int ways) {
    for (int first = 0; first < count; first += ways * span) {
#pragma omp simd
        for (int k = first; k < first + span; k++) {
            float a = from[k], b = from[k + span], c = 0, d = 0;
            if (ways == 4) {
                c = a - from[k + 2 * span], d = b - from[k + 3 * span];
                a += from[k + 2 * span], b += from[k + 3 * span];
                to[k + 2 * span] = c + d, to[k + 3 * span] = c - d;
            }
            to[k] = a + b, to[k + span] = a - b;
        }
    }
}

/* Unscaled; `to` may be `from`. Channels that are count / BYTES_MIXED apart are mixed, so vectors need no
 * shuffles. */
HOST_DEVICE void bytes_turn(float *to, const float *from, int count) {
    bytes_mix(to, from, count, count / 2, 2);
    bytes_mix(to, to, count, count / 8, 4);
    bytes_mix(to, to, count, count / BYTES_MIXED, 4);
}

/* Rounds a matrix [outputs, inputs] that bytes_can_hold. */
void bytes_round(const Array *matrix, int8_t *values, float *scales, int32_t *sums);

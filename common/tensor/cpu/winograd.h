/* Winograd's F(4 × 4, 3 × 3), which takes a quarter of a convolution's multiplications: a patch of
 * 6 × 6 pixels is transformed, each of its 36 positions meets its own matrix, and the results are transformed
 * to 4 × 4 pixels. The interpolation points are 0, ±P, ±1/P and infinity. With P = 2/3 the rounding of shorts
 * grows about a third as much as with the usual 0, ±1 and ±2. */
#pragma once

#include "tensor/cpu/kernels.h"

enum { SIDE = 4, PATCH = 6, OVERLAP = PATCH - SIDE, POSITIONS = PATCH * PATCH };

/* A layer's packed weights: a matrix for each position. */
static inline size_t position_words(const Cpu *cpu, const Linear *layer) {
    return columns_words(format_for(cpu, layer), layer->outputs, layer->inputs);
}

static inline Columns position_columns(const Cpu *cpu, const Linear *layer, int position) {
    return columns_at((int32_t *)layer->packed + position * position_words(cpu, layer), format_for(cpu, layer),
                      layer->outputs, layer->inputs);
}

#define P (2.0f / 3)
#define Q (3.0f / 2)

/* The three transforms along one axis. Each reads and writes every `stride`th vector. */

ELEMENT void transform_weights(const Lanes *g, Lanes *out, int stride) {
    const float at_p = 1 / (2 * P * P * (P * P - Q * Q)), at_q = 1 / (2 * Q * Q * (Q * Q - P * P));
    Lanes first = g[0], middle = g[stride], last = g[2 * stride];
    out[0] = first;
    out[stride] = at_p * (first + P * middle + P * P * last);
    out[2 * stride] = at_p * (first - P * middle + P * P * last);
    out[3 * stride] = at_q * (first + Q * middle + Q * Q * last);
    out[4 * stride] = at_q * (first - Q * middle + Q * Q * last);
    out[5 * stride] = last;
}

ELEMENT void transform_input(Lanes d[PATCH]) {
    Lanes even_p = d[4] - Q * Q * d[2], odd_p = d[3] - Q * Q * d[1];
    Lanes even_q = d[4] - P * P * d[2], odd_q = d[3] - P * P * d[1];
    d[0] = d[0] + d[4] - (P * P + Q * Q) * d[2];
    d[5] = d[1] + d[5] - (P * P + Q * Q) * d[3];
    d[1] = even_p + P * odd_p;
    d[2] = even_p - P * odd_p;
    d[3] = even_q + Q * odd_q;
    d[4] = even_q - Q * odd_q;
}

/* Leaves the result in the first four. */
ELEMENT void transform_output(Lanes m[PATCH]) {
    Lanes even_p = m[1] + m[2], odd_p = m[1] - m[2], even_q = m[3] + m[4], odd_q = m[3] - m[4];
    m[0] = m[0] + even_p + even_q;
    m[1] = P * odd_p + Q * odd_q;
    m[2] = P * P * even_p + Q * Q * even_q;
    m[3] = m[5] + P * P * P * odd_p + Q * Q * Q * odd_q;
}

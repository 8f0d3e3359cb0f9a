/* A team of LANES lanes that shares a row. It is one float in plain C, a vector register on a CPU and a warp
 * on a GPU, so that an operation written on it is written once:
 *
 *     for (int k = 0; k < n; k += LANES)
 *         lanes_store(out + k, n - k, 2 * lanes_load(in + k, n - k));
 *
 * A `Lanes` takes C's arithmetic, with floats mixed in; comparing gives a `LaneMask`, which takes & and |.
 * All other values must be the same in every lane, and so must every branch. A lane may read back only what it
 * wrote itself. Loads and stores touch the first `count` lanes, and the others load as zero. */
#pragma once

#include <math.h>

#include "tensor/layers.h"

#if defined(LANES_VECTOR)
#include "tensor/cpu/vector.h"
#else

#ifdef LANES_WARP
#include "tensor/cuda/warp.h"
#else
#define ELEMENT static inline
constexpr int LANES = 1;

ELEMENT int lane_number() {
    return 0;
}

ELEMENT float lanes_sum(float x) {
    return x;
}

ELEMENT float lanes_largest(float x) {
    return x;
}
#endif

typedef float Lanes;
typedef bool LaneMask;

ELEMENT Lanes lanes_fill(float x) {
    return x;
}

ELEMENT Lanes lanes_index() {
    return (float)lane_number();
}

ELEMENT Lanes lanes_gather(const float *from, int64_t stride, int count) {
    return lane_number() < count ? from[lane_number() * stride] : 0;
}

ELEMENT Lanes lanes_load(const float *from, int count) {
    return lanes_gather(from, 1, count);
}

ELEMENT void lanes_store(float *to, int count, Lanes x) {
    if (lane_number() < count)
        to[lane_number()] = x;
}

ELEMENT void lanes_expect(const float *, int) {
}

/* to[k] = scale * lanes_sum(x[k]). For a CPU's sake, `count` is a multiple of 16. It spoils x. */
ELEMENT void lanes_store_sums(float *to, Lanes *x, int count, float scale) {
    for (int k = 0; k < count; k++)
        lanes_store(to + k, 1, scale * lanes_sum(x[k]));
}

ELEMENT Lanes lanes_select(LaneMask mask, Lanes yes, Lanes no) {
    return mask ? yes : no;
}

ELEMENT Lanes lanes_min(Lanes a, Lanes b) {
    return a < b ? a : b;
}

ELEMENT Lanes lanes_max(Lanes a, Lanes b) {
    return a > b ? a : b;
}

ELEMENT Lanes lanes_sqrt(Lanes x) {
    return sqrtf(x);
}

ELEMENT Lanes lanes_exp(Lanes x) {
    return expf(x);
}

ELEMENT Lanes lanes_erf(Lanes x) {
    return erff(x);
}
#endif

/* For an item that reads row (i, j) of a transposed tensor: the next items' rows are far from this one's. */
ELEMENT void lanes_expect_later(const float *row, int64_t stride, int count) {
    constexpr int ITEMS_AHEAD = 8;
    lanes_expect(row + ITEMS_AHEAD * stride, count);
}

/* x in the first `count` lanes, and `rest` in the others. */
ELEMENT Lanes lanes_first(Lanes x, int count, float rest) {
    return count >= LANES ? x : lanes_select(lanes_index() < (float)count, x, lanes_fill(rest));
}

/* Which lane, if any, holds element `place` when the team is at element `first`. */
ELEMENT LaneMask lanes_at(int first, int place) {
    return lanes_index() == (float)(place - first);
}

ELEMENT Lanes lanes_sigmoid(Lanes x) {
    return 1.0f / (1.0f + lanes_exp(-x));
}

/* ACTIVATION_GLU takes two values, and is the caller's to do. */
ELEMENT Lanes lanes_activate(Activation activation, Lanes x) {
    switch (activation) {
    case ACTIVATION_SILU: return x / (1.0f + lanes_exp(-x));
    case ACTIVATION_GELU: return 0.5f * x * (1.0f + lanes_erf(x * 0.70710678f));
    case ACTIVATION_QUICK_GELU: return x * lanes_sigmoid(1.702f * x);
    case ACTIVATION_SIGMOID: return lanes_sigmoid(x);
    case ACTIVATION_SQRT: return lanes_sqrt(x);
    case ACTIVATION_RECIPROCAL: return 1.0f / x;
    default: return x;
    }
}

ELEMENT float lanes_dot(const float *a, const float *b, int count) {
    Lanes sum = lanes_fill(0);
    for (int k = 0; k < count; k += LANES)
        sum += lanes_load(a + k, count - k) * lanes_load(b + k, count - k);
    return lanes_sum(sum);
}

/* The items of the general operations' gradients, and of the few others that only training uses. `dy` is the
 * gradient of an operation's result. */
#pragma once

#include "tensor/elements/basic.h"

/* The derivative of lanes_activate. */
ELEMENT Lanes lanes_slope(Activation activation, Lanes x) {
    Lanes s;
    switch (activation) {
    case ACTIVATION_SILU: s = lanes_sigmoid(x); return s * (1.0f + x * (1.0f - s));
    case ACTIVATION_GELU:
        return 0.5f + 0.5f * lanes_erf(x * 0.70710678f) + 0.39894228f * x * lanes_exp(-0.5f * x * x);
    case ACTIVATION_QUICK_GELU: s = lanes_sigmoid(1.702f * x); return s * (1.0f + 1.702f * x * (1.0f - s));
    case ACTIVATION_SIGMOID: s = lanes_sigmoid(x); return s * (1.0f - s);
    case ACTIVATION_SQRT: return 0.5f / lanes_sqrt(x + 1e-24f); /* a weight of attention may be zero */
    case ACTIVATION_RECIPROCAL: return -1.0f / (x * x);
    default: return lanes_fill(1);
    }
}

typedef struct {
    Tensor out, in, dy, factor;
    Activation activation;
} SlopeItems;

/* The gradient of `in`, where the result was activation(in) * factor. */
ELEMENT void slope_item(const SlopeItems *a, int i, int j) {
    float *out = tensor_row(&a->out, i, j);
    for (int k = 0, n = a->dy.shape[2]; k < n; k += LANES) {
        Lanes x = lanes_load(tensor_row(&a->in, i, j) + k, n - k), dy = blend_load(&a->dy, i, j, k, 0);
        if (a->factor.data)
            dy *= blend_load(&a->factor, i, j, k, 0);
        if (a->activation != ACTIVATION_GLU) {
            lanes_store(out + k, n - k, dy * lanes_slope(a->activation, x));
            continue;
        }
        Lanes gate = lanes_sigmoid(lanes_load(tensor_row(&a->in, i, j) + n + k, n - k));
        lanes_store(out + k, n - k, dy * gate);
        lanes_store(out + n + k, n - k, dy * x * gate * (1.0f - gate));
    }
}

/* Row (i, 0) of `out` is the sum of in's rows (i, j). */
ELEMENT void column_sums_item(const RowItems *a, int i, int j) {
    for (int k = 0; k < a->out.shape[2]; k += LANES) {
        Lanes sum = lanes_fill(0);
        for (int column = 0; column < a->in.shape[1]; column++)
            sum += blend_load(&a->in, i, column, k, 0);
        lanes_store(tensor_row(&a->out, i, j) + k, a->out.shape[2] - k, sum);
    }
}

/* Row (0, j) of `out` is the sum of the pairs whose offset is j - (L - 1). */
ELEMENT void offset_sums_item(const RowItems *a, int i, int j) {
    int length = a->in.shape[0], offset = j - (length - 1);
    for (int k = 0; k < a->out.shape[2]; k += LANES) {
        Lanes sum = lanes_fill(0);
        for (int row = MAX(-offset, 0); row < length - MAX(offset, 0); row++)
            sum += blend_load(&a->in, row, row + offset, k, 0);
        lanes_store(tensor_row(&a->out, i, j) + k, a->out.shape[2] - k, sum);
    }
}

enum { NORM_BACK_PIXELS = 32 };

typedef struct {
    Tensor out;  /* is added to */
    Tensor sums; /* for each item, its pixels' gradients of the scale and then of the shift */
    Tensor in, dy, scale;
} NormBackItems;

/* Item (i, j) is the jth run of NORM_BACK_PIXELS in row i. */
ELEMENT void norm_back_item(const NormBackItems *a, int i, int j) {
    const float *scale = (const float *)a->scale.data;
    float *sums = tensor_row(&a->sums, i, j), share = 1 / (float)a->in.shape[2];
    int n = a->in.shape[2], first = j * NORM_BACK_PIXELS;
    for (int pixel = first; pixel < MIN(first + NORM_BACK_PIXELS, a->in.shape[1]); pixel++) {
        const float *in = tensor_row(&a->in, i, pixel), *dy = tensor_row(&a->dy, i, pixel);
        Lanes sum = lanes_fill(0), pulls = lanes_fill(0), squares = lanes_fill(0), along = lanes_fill(0);
        for (int k = 0; k < n; k += LANES)
            sum += lanes_load(in + k, n - k);
        float mean = lanes_sum(sum) * share, *out = tensor_row(&a->out, i, pixel);
        for (int k = 0; k < n; k += LANES) {
            Lanes centred = lanes_first(lanes_load(in + k, n - k) - mean, n - k, 0);
            Lanes pull = lanes_load(dy + k, n - k) * lanes_load(scale + k, n - k);
            squares += centred * centred;
            pulls += pull;
            along += pull * centred;
        }
        float factor = 1 / sqrtf(lanes_sum(squares) * share + NORM_EPSILON);
        float mean_pull = lanes_sum(pulls) * share, mean_along = lanes_sum(along) * share * factor;
        for (int k = 0; k < n; k += LANES) {
            Lanes x = (lanes_load(in + k, n - k) - mean) * factor, d = lanes_load(dy + k, n - k);
            Lanes own = factor * (d * lanes_load(scale + k, n - k) - mean_pull - x * mean_along);
            lanes_store(out + k, n - k, lanes_load(out + k, n - k) + own);
            int earlier = pixel > first ? n - k : 0;
            lanes_store(sums + k, n - k, lanes_load(sums + k, earlier) + d * x);
            lanes_store(sums + n + k, n - k, lanes_load(sums + n + k, earlier) + d);
        }
    }
}

/* `in` is the softmax's result. */
ELEMENT void softmax_back_item(const SlopeItems *a, int i, int j) {
    const float *p = tensor_row(&a->in, i, j), *dy = tensor_row(&a->dy, i, j);
    int n = a->in.shape[2];
    float mean = lanes_dot(p, dy, n);
    for (int k = 0; k < n; k += LANES)
        lanes_store(tensor_row(&a->out, i, j) + k, n - k,
                    lanes_load(p + k, n - k) * (lanes_load(dy + k, n - k) - mean));
}

enum { SCATTER_BUCKETS = 32 };

/* Adds each row of `out` to the rows of `table` that it was gathered from. Item (i, j) owns every
 * SCATTER_BUCKETSth row of table i, so no two write the same row and the order of a sum is fixed. */
ELEMENT void scatter_item(const GatherItems *a, int i, int j) {
    int count = a->table.shape[0] == 1 ? a->indices.shape[0] : 1, n = a->table.shape[2];
    for (int row = i; row < i + count; row++)
        for (int column = 0; column < a->indices.shape[1]; column++)
            for (int term = 0; term < a->indices.shape[2]; term++) {
                int index = tensor_indices(&a->indices, row, column)[term];
                if (index % SCATTER_BUCKETS != j || index < 0 || index >= a->table.shape[1])
                    continue;
                float *to = tensor_row(&a->table, i, index);
                for (int k = 0; k < n; k += LANES)
                    lanes_store(to + k, n - k,
                                lanes_load(to + k, n - k) + blend_load(&a->out, row, column, k, 0));
            }
}

typedef struct {
    Tensor out, gradient, squares;
    Moments moments;
} MomentItems;

ELEMENT void moments_item(const MomentItems *a, int i, int j) {
    float squares = *tensor_row(&a->squares, 0, 0), clip = 1 / sqrtf(MAX(squares, 1.0f));
    float *first = tensor_row(&a->moments.first, i, j), *second = tensor_row(&a->moments.second, i, j);
    for (int k = 0, n = a->out.shape[2]; k < n; k += LANES) {
        Lanes g = squares < INFINITY ? clip * blend_load(&a->gradient, i, j, k, 0) : lanes_fill(0);
        Lanes mean = g + a->moments.keep[0] * (lanes_load(first + k, n - k) - g);
        Lanes square = g * g + a->moments.keep[1] * (lanes_load(second + k, n - k) - g * g);
        lanes_store(first + k, n - k, mean);
        lanes_store(second + k, n - k, square);
        lanes_store(tensor_row(&a->out, i, j) + k, n - k,
                    a->moments.nesterov ? g + a->moments.keep[0] * (mean - g)
                                        : mean * a->moments.correction[0] /
                                              (lanes_sqrt(square * a->moments.correction[1]) + 1e-8f));
    }
}

typedef struct {
    Tensor out, in;
    float scale;
} ByteItems;

ELEMENT void from_bytes_item(const ByteItems *a, int i, int j) {
    const uint8_t *in = tensor_bytes(&a->in, i, j);
    float *out = tensor_row(&a->out, i, j), scale = a->scale;
    for (int k = 0, n = a->in.shape[2]; k < n; k++)
        out[k] = scale * (float)in[k];
}

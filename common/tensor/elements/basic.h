/* The items of the general operations; ops.h says what each computes. Item (i, j) is row (i, j) of `out`. */
#pragma once

#include "base/random.h"
#include "tensor/elements/lanes.h"

enum { BLEND_TERMS = 2 + DENSE_TERMS };

typedef struct {
    Tensor out, terms[BLEND_TERMS], gate, residual;
    float scales[BLEND_TERMS], constant;
    int64_t second_half[BLEND_TERMS]; /* for ACTIVATION_GLU: from an element to the one that gates it */
    int count;
    Activation activation;
} BlendItems;

ELEMENT Lanes blend_load(const Tensor *t, int i, int j, int k, int64_t beyond) {
    return lanes_gather(tensor_row(t, i, j) + k * t->stride[2] + beyond, t->stride[2], t->shape[2] - k);
}

ELEMENT Lanes blend_sum(const BlendItems *a, int i, int j, int k, bool second) {
    Lanes sum = lanes_fill(a->constant);
    for (int term = 0; term < a->count; term++)
        sum += a->scales[term] * blend_load(&a->terms[term], i, j, k, second ? a->second_half[term] : 0);
    return sum;
}

/* The row's channels from `first` to before `end`. */
ELEMENT void blend_piece(const BlendItems *a, int i, int j, int first, int end) {
    for (int k = first; k < end; k += LANES) {
        Lanes x = lanes_activate(a->activation, blend_sum(a, i, j, k, false));
        if (a->activation == ACTIVATION_GLU)
            x *= lanes_sigmoid(blend_sum(a, i, j, k, true));
        if (a->gate.data)
            x *= blend_load(&a->gate, i, j, k, 0);
        if (a->residual.data)
            x += blend_load(&a->residual, i, j, k, 0);
        lanes_store(tensor_row(&a->out, i, j) + k, a->out.shape[2] - k, x);
    }
}

ELEMENT void blend_item(const BlendItems *a, int i, int j) {
    for (const Tensor *t = a->terms; t < a->terms + a->count; t++)
        if (t->stride[1] > t->stride[0] && t->stride[2] == 1 && t->stride[0] > 0)
            lanes_expect_later(tensor_row(t, i, j), t->stride[1], t->shape[2]);
    blend_piece(a, i, j, 0, a->out.shape[2]);
}

constexpr float NORM_EPSILON = 1e-5f;

typedef struct {
    Tensor out, in;
    Norm norm;
} NormItems;

ELEMENT void norm_row(const Norm *norm, const float *in, float *out, int n) {
    const float *scale = (const float *)norm->scale.data, *shift = (const float *)norm->shift.data;
    Lanes sum = lanes_fill(0), squares = lanes_fill(0);
    for (int k = 0; k < n; k += LANES)
        sum += lanes_load(in + k, n - k);
    float share = 1 / (float)n, mean = lanes_sum(sum) * share;
    for (int k = 0; k < n; k += LANES) {
        Lanes centred = lanes_first(lanes_load(in + k, n - k) - mean, n - k, 0);
        squares += centred * centred;
    }
    float factor = 1 / sqrtf(lanes_sum(squares) * share + NORM_EPSILON);
    for (int k = 0; k < n; k += LANES) {
        Lanes x = (lanes_load(in + k, n - k) - mean) * factor;
        lanes_store(out + k, n - k, x * lanes_load(scale + k, n - k) + lanes_load(shift + k, n - k));
    }
}

ELEMENT void norm_item(const NormItems *a, int i, int j) {
    norm_row(&a->norm, tensor_row(&a->in, i, j), tensor_row(&a->out, i, j), a->out.shape[2]);
}

enum { NORM_PLANES_PIXELS = 32 };

/* Between planar tensors a lane takes a pixel, and item (i, j) is the jth run of NORM_PLANES_PIXELS in row i.
 */
ELEMENT void norm_planes_item(const NormItems *a, int i, int j) {
    const float *scale = (const float *)a->norm.scale.data, *shift = (const float *)a->norm.shift.data;
    int n = a->out.shape[2], end = MIN((j + 1) * NORM_PLANES_PIXELS, a->out.shape[1]);
    for (int first = j * NORM_PLANES_PIXELS; first < end; first += LANES) {
        const float *in = tensor_row(&a->in, i, first);
        Lanes mean = lanes_fill(0), squares = lanes_fill(0);
        for (int k = 0; k < n; k++)
            mean += lanes_load(in + k * a->in.stride[2], end - first);
        mean /= (float)n;
        for (int k = 0; k < n; k++) {
            Lanes centred = lanes_load(in + k * a->in.stride[2], end - first) - mean;
            squares += centred * centred;
        }
        Lanes factor = 1.0f / lanes_sqrt(squares / (float)n + NORM_EPSILON);
        for (int k = 0; k < n; k++) {
            Lanes x = (lanes_load(in + k * a->in.stride[2], end - first) - mean) * factor;
            lanes_store(tensor_row(&a->out, i, first) + k * a->out.stride[2], end - first,
                        x * scale[k] + shift[k]);
        }
    }
}

typedef struct {
    Tensor out, in;
    bool squared; /* for row_sums */
} RowItems;

/* Gives the logarithm of the denominator. */
ELEMENT float softmax_row(const float *in, float *out, int n, float scale) {
    Lanes most = lanes_fill(-INFINITY), sum = lanes_fill(0);
    for (int k = 0; k < n; k += LANES)
        most = lanes_max(most, lanes_first(lanes_load(in + k, n - k), n - k, -INFINITY));
    float top = lanes_largest(most);
    for (int k = 0; k < n; k += LANES) {
        Lanes x = lanes_first(lanes_exp((lanes_load(in + k, n - k) - top) * scale), n - k, 0);
        lanes_store(out + k, n - k, x);
        sum += x;
    }
    float factor = 1 / lanes_sum(sum);
    for (int k = 0; k < n; k += LANES)
        lanes_store(out + k, n - k, lanes_load(out + k, n - k) * factor);
    return top * scale - logf(factor);
}

ELEMENT void softmax_item(const RowItems *a, int i, int j) {
    softmax_row(tensor_row(&a->in, i, j), tensor_row(&a->out, i, j), a->out.shape[2], 1);
}

ELEMENT void row_sums_item(const RowItems *a, int i, int j) {
    Lanes sum = lanes_fill(0);
    for (int k = 0; k < a->in.shape[2]; k += LANES) {
        Lanes x = blend_load(&a->in, i, j, k, 0);
        sum += a->squared ? x * x : x;
    }
    lanes_store(tensor_row(&a->out, i, j), 1, lanes_fill(lanes_sum(sum)));
}

typedef struct {
    Tensor out, table, indices;
} GatherItems;

ELEMENT void gather_item(const GatherItems *a, int i, int j) {
    const int32_t *indices = tensor_indices(&a->indices, i, j);
    for (int k = 0; k < a->out.shape[2]; k += LANES) {
        Lanes sum = lanes_fill(0);
        for (int n = 0; n < a->indices.shape[2]; n++)
            if (indices[n] >= 0 && indices[n] < a->table.shape[1])
                sum += blend_load(&a->table, i, indices[n], k, 0);
        lanes_store(tensor_row(&a->out, i, j) + k, a->out.shape[2] - k, sum);
    }
}

typedef struct {
    Tensor out, in, turns;
    bool back; /* turn the other way */
} RotaryItems;

/* Item (i, j) is head i at position j, so a thread keeps the heads that it has before and after. */
ELEMENT void rotary_item(const RotaryItems *a, int i, int j) {
    const float *in = tensor_row(&a->in, i, j), *turns = tensor_row(&a->turns, 0, j);
    float *out = tensor_row(&a->out, i, j);
    int half = a->out.shape[2] / 2;
    for (int k = 0; k < half; k += LANES) {
        Lanes x = lanes_load(in + k, half - k), y = lanes_load(in + half + k, half - k);
        Lanes cosine = lanes_load(turns + k, half - k),
              sine = (a->back ? -1.0f : 1.0f) * lanes_load(turns + half + k, half - k);
        lanes_store(out + k, half - k, x * cosine - y * sine);
        lanes_store(out + half + k, half - k, y * cosine + x * sine);
    }
}

typedef struct {
    Tensor pixels, patches;
    Tensor skip; /* for from_patches */
} PatchItems;

ELEMENT float *patch_of_pixel(const PatchItems *a, int i, int j) {
    return tensor_row(&a->patches, i / 2, j / 2) + (i % 2 * 2 + j % 2) * a->pixels.shape[2];
}

/* Item (i, j) is a pixel of the image after it is padded to even sides. */
ELEMENT void to_patches_item(const PatchItems *a, int i, int j) {
    bool inside = i < a->pixels.shape[0] && j < a->pixels.shape[1];
    for (int k = 0, n = a->pixels.shape[2]; k < n; k += LANES)
        lanes_store(patch_of_pixel(a, i, j) + k, n - k,
                    inside ? blend_load(&a->pixels, i, j, k, 0) : lanes_fill(0));
}

ELEMENT void from_patches_item(const PatchItems *a, int i, int j) {
    for (int k = 0, n = a->pixels.shape[2]; k < n; k += LANES)
        lanes_store(tensor_row(&a->pixels, i, j) + k, n - k,
                    lanes_load(patch_of_pixel(a, i, j) + k, n - k) + blend_load(&a->skip, i, j, k, 0));
}

typedef struct {
    Tensor out;
    uint64_t key;
    float deviation;
    bool logistic; /* not normal; `deviation` is then the scale */
} NoiseItems;

ELEMENT void noise_item(const NoiseItems *a, int i, int j) {
    for (int k = 0; k < a->out.shape[2]; k++) {
        uint64_t place = tensor_offset(&a->out, i, j) + k;
        tensor_row(&a->out, i, j)[k] =
            a->deviation *
            (a->logistic ? -logf(1 / random_uniform(a->key, place) - 1) : random_normal(a->key, place));
    }
}

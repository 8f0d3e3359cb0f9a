/* The three steps of group normalisation. Squares are taken about a mean, never about zero, so that a large
 * mean costs no precision. */
#pragma once

#include "tensor/elements/lanes.h"

enum { MOMENT_CHANNELS = 32 };

/* What to multiply a channel by and what to add; then its group's mean, and one over its deviation. */
enum { GROUP_TIMES, GROUP_PLUS, GROUP_MEAN, GROUP_FACTOR, GROUP_MAPS };

typedef struct {
    Tensor out, in;
    Tensor moments; /* [rows, 2, C]: each channel's mean along a row of pixels, and its variance */
    Tensor maps;    /* [images, GROUP_MAPS, C] */
    GroupNorm norm;
    Activation activation;
} GroupNormItems;

/* Item (i, j) is the jth run of MOMENT_CHANNELS in row i. */
ELEMENT void row_moments_item(const GroupNormItems *a, int i, int j) {
    int columns = a->in.shape[1], end = MIN((j + 1) * MOMENT_CHANNELS, a->in.shape[2]);
    for (int k = j * MOMENT_CHANNELS; k < end; k += LANES) {
        Lanes mean = lanes_fill(0), squares = lanes_fill(0);
        for (int column = 0; column < columns; column++)
            mean += lanes_load(tensor_row(&a->in, i, column) + k, end - k);
        mean /= (float)columns;
        for (int column = 0; column < columns; column++) {
            Lanes centred = lanes_load(tensor_row(&a->in, i, column) + k, end - k) - mean;
            squares += centred * centred;
        }
        lanes_store(tensor_row(&a->moments, i, 0) + k, end - k, mean);
        lanes_store(tensor_row(&a->moments, i, 1) + k, end - k, squares / (float)columns);
    }
}

/* Item (i, j) is group j of image i. */
ELEMENT void group_maps_item(const GroupNormItems *a, int i, int j) {
    int rows = a->in.shape[0] / a->maps.shape[0], n = a->in.shape[2] / a->norm.groups, first = j * n;
    Lanes sum = lanes_fill(0), squares = lanes_fill(0);
    for (int row = i * rows; row < (i + 1) * rows; row++)
        for (int k = 0; k < n; k += LANES)
            sum += lanes_load(tensor_row(&a->moments, row, 0) + first + k, n - k);
    float mean = lanes_sum(sum) / (float)(rows * n);
    for (int row = i * rows; row < (i + 1) * rows; row++)
        for (int k = 0; k < n; k += LANES) {
            Lanes apart =
                lanes_first(lanes_load(tensor_row(&a->moments, row, 0) + first + k, n - k) - mean, n - k, 0);
            squares += apart * apart + lanes_load(tensor_row(&a->moments, row, 1) + first + k, n - k);
        }
    float factor = 1 / sqrtf(lanes_sum(squares) / (float)(rows * n) + a->norm.epsilon);
    for (int k = 0; k < n; k += LANES) {
        Lanes times = factor * lanes_load((const float *)a->norm.affine.scale.data + first + k, n - k);
        Lanes plus = lanes_load((const float *)a->norm.affine.shift.data + first + k, n - k) - mean * times;
        lanes_store(tensor_row(&a->maps, i, GROUP_TIMES) + first + k, n - k, times);
        lanes_store(tensor_row(&a->maps, i, GROUP_PLUS) + first + k, n - k, plus);
        lanes_store(tensor_row(&a->maps, i, GROUP_MEAN) + first + k, n - k, lanes_fill(mean));
        lanes_store(tensor_row(&a->maps, i, GROUP_FACTOR) + first + k, n - k, lanes_fill(factor));
    }
}

ELEMENT void group_norm_item(const GroupNormItems *a, int i, int j) {
    int image = i / (a->in.shape[0] / a->maps.shape[0]);
    const float *in = tensor_row(&a->in, i, j), *times = tensor_row(&a->maps, image, GROUP_TIMES),
                *plus = tensor_row(&a->maps, image, GROUP_PLUS);
    float *out = tensor_row(&a->out, i, j);
    for (int k = 0, n = a->in.shape[2]; k < n; k += LANES) {
        Lanes x = lanes_load(in + k, n - k) * lanes_load(times + k, n - k) + lanes_load(plus + k, n - k);
        lanes_store(out + k, n - k, lanes_activate(a->activation, x));
    }
}

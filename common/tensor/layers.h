/* What the operations with weights take. Both the C and the CUDA compiler read this file. */
#pragma once

#include "tensor/tensor.h"

/* Back ends size their working memory by these. */
enum { WIDEST_LAYER = 32768, MOST_KEYS = 8192, WIDEST_HEAD = 512 };

typedef enum {
    ACTIVATION_NONE,
    ACTIVATION_SILU,
    ACTIVATION_GELU,
    ACTIVATION_QUICK_GELU, /* x sigmoid(1.702 x) */
    ACTIVATION_SIGMOID,
    ACTIVATION_SQRT,
    ACTIVATION_RECIPROCAL,
    ACTIVATION_GLU, /* the first half of the channels times the sigmoid of the second */
} Activation;

/* Layer normalisation. */
typedef struct {
    Tensor scale, shift;
} Norm;

typedef struct {
    Norm affine;
    int groups;
    float epsilon;
} GroupNorm;

/* A matrix rounded to bytes, as bytes.h lays it out. */
typedef struct {
    const int8_t *values;
    const float *scales;
    const int32_t *sums;
} ByteMatrix;

/* A linear layer, or with a window a convolution over the first two axes that pads with zeros. */
typedef struct Linear {
    int outputs, inputs, height, width;
    Tensor bias;
    void *packed; /* the back end's own form of the weights */

    Array source;     /* [outputs, inputs, height, width] on the host; after packing, only if `mapped` */
    bool mapped;      /* too large to copy for nothing: a CPU reads the weights where they lie */
    ByteMatrix bytes; /* if it has values, they are read instead of `source` */
    bool coarse;      /* its operands may be rounded to bytes */

    /* For training. */
    Tensor weights; /* if they are a variable: [1, outputs, depth], as variables.h orders them */
    const struct Linear *transposed; /* takes a gradient from the outputs back to the inputs */
    bool takes_gradients;            /* it is such a layer, whose inputs may be too small for halves */
    bool symmetric;                  /* its window is the mean of `weights` and their transpose */
    bool source_on_device;
} Linear;

HOST_DEVICE int linear_depth(const Linear *layer) {
    return layer->inputs * layer->height * layer->width;
}

enum { DENSE_INPUTS = 3, DENSE_TERMS = 3 };

/* Up to two layers with what stands around them, as one pass over the rows:
 *
 *     y = activation(layer(norm(inputs, joined)) + the terms of `add`)
 *     out = then_activation(then(y)) * gate + residual
 *
 * All but `input[0]` and `layer` may be left out. Only `layer` may have a window, and a gate has no window,
 * gate or residual of its own. */
typedef struct Dense {
    Tensor input[DENSE_INPUTS];
    const Norm *norm;
    const Linear *layer;
    Tensor add[DENSE_TERMS];
    Activation activation;
    const Linear *then;
    Activation then_activation;
    const struct Dense *gate;
    Tensor factor; /* in the place of a gate, one that is already computed */
    Tensor residual;
    int images;  /* the first axis holds this many images, which a window never crosses; 0 is 1 */
    bool planar; /* store each channel of the result as a contiguous matrix */
    bool spends; /* the residual is not needed again, so the result may take its memory; not with a window */
} Dense;

/* The row that a window reaches `down` rows from row i, or -1 beyond the edge of i's image. */
HOST_DEVICE int window_row(int i, int down, int image_rows) {
    int within = i % image_rows + down;
    return within >= 0 && within < image_rows ? i + down : -1;
}

/* The gradient of a layer's weights, from its input x and its output's gradient dy, as a sum of `parts`:
 * [parts, outputs, depth]. Each part is for an equal run of places in the images, padded for the window. */
typedef struct {
    const Linear *layer;
    Tensor x, dy;
    int images;
    Tensor parts;
} Correlation;

HOST_DEVICE int correlation_row(const Correlation *work) {
    return ROUND_UP(work->x.shape[1] + work->layer->width / 2, 2);
}

HOST_DEVICE int64_t correlation_places(const Correlation *work) {
    return (int64_t)correlation_row(work) * (work->x.shape[0] + (work->images - 1) * (work->layer->height / 2));
}

/* Enough for the threads to share, and few enough that adding them up costs little. */
HOST_DEVICE int correlation_parts(const Correlation *work) {
    int64_t parts = correlation_places(work) / (1024 + work->layer->outputs * linear_depth(work->layer) / 512);
    return (int)CLAMP(ROUND_UP(parts, 2), 1, 64);
}

/* An optimiser's running means of a gradient and of its square. */
typedef struct {
    Tensor first, second;
    float keep[2];       /* their decay */
    float correction[2]; /* and what makes up for their start at zero */
    bool nesterov;       /* the step is the momentum, looking ahead, and not Adam's */
} Moments;

/* out (+)= scale * a b, for each matrix of a batch: [N, M, K] by [N, K, P]. */
typedef struct {
    Tensor a, b, out;
    float scale;
    bool accumulate;
} Matmul;

/* softmax(query keyᵀ / √D) value, for each head: [heads, Q, D] with [heads, K, D]. */
typedef struct {
    Tensor query, key, value, out;
    Tensor roots; /* if given, receives the square root of every weight: [heads, Q, K] */
} Attention;

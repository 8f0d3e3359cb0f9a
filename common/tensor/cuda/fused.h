/* An op_dense as one kernel. A block rounds a tile of pixels to halves in its shared memory, and its warps take
 * them through the layers, reading the weights where they lie. fused.c plans this, and fused_kernel.cu does it.
 *
 * A layer's weights are [groups of 16 outputs][taps][steps of 16 inputs][32 lanes], each lane's share as
 * cores_multiply wants it, in an order that gives a lane four neighbouring outputs. */
#pragma once

#include "tensor/cuda/gpu.h"

#ifdef __cplusplus
extern "C" {
#endif

constexpr int JOB_COLUMNS =
    2 * FRAGMENT; /* a warp's job is so many outputs of some strips of FRAGMENT pixels */
constexpr int WIDEST_NORM = 16 * FRAGMENT; /* a row must fit in its quad's registers */
constexpr int MOST_WARPS = 8;

typedef struct {
    Tensor tensor;
    bool in_fours; /* its channels can be moved four at a time */
} Operand;

/* Rows of halves in shared memory. It is none if `width` is 0. */
typedef struct {
    int start, width, stride;
} Shelf;

typedef struct {
    Operand in;
    const float *scale, *shift; /* of a norm, or nullptr */
    Shelf to;
} Load;

typedef struct {
    const void *weights;
    const float *bias;
    int outputs, height, width, terms;
    Activation activation;
    Shelf from, to; /* the last step's results go out instead */
} Step;

typedef struct {
    Load loads[DENSE_INPUTS + 1];
    Step steps[3];
    int load_count, step_count;
    Operand add[DENSE_TERMS], residual, out;
    Shelf gate;

    /* Without a window, all the pixels are one image of one row. */
    int image_rows, image_columns, tiles_down, tiles_across;
    int pixels, wide;  /* a tile's */
    int height, width; /* the window's */
    int slots;         /* the pixels that a tile's windows reach */
} Fused;

typedef struct {
    int blocks, warps, strips;
    size_t shared_bytes;
} FusedGrid;

/* fused_kernel.cu. `source` is [outputs, inputs, taps] on the GPU. */
void fused_launch(Gpu *gpu, const Fused *fused, FusedGrid grid);
void fused_pack(Gpu *gpu, Tensor source, void *packed);

/* fused.c */
bool fused_takes_layer(const Backend *backend, const Linear *layer);
bool fused_takes(Backend *backend, const Dense *dense);
void fused_dense(Backend *backend, const Dense *dense, Tensor out);

HOST_DEVICE size_t fused_packed_halves(int outputs, int inputs, int taps) {
    return (size_t)ROUND_UP(outputs, JOB_COLUMNS) * taps * ROUND_UP(inputs, FRAGMENT);
}

#ifdef __cplusplus
}
#endif

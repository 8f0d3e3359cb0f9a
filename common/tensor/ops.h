/* The general operations. Each gives a new tensor unless it says otherwise, and takes any view. */
#pragma once

#include "tensor/context.h"

typedef struct {
    Tensor x;
    float scale;
} Term;

/* activation(the terms' sum + constant) * gate + residual. */
typedef struct {
    Term terms[2 + DENSE_TERMS];
    float constant;
    Activation activation;
    Tensor gate, residual;
    Tensor
        into; /* where the result goes, if given; if it is an operand too, a tape makes a new tensor instead */
} Blend;

Tensor op_blend(Context *c, const Blend *blend);
Tensor op_add(Context *c, Tensor a, Tensor b);
Tensor op_times(Context *c, Tensor a, Tensor b);
Tensor op_scale(Context *c, Tensor x, float scale);
Tensor op_copy(Context *c, Tensor x);                         /* to a contiguous tensor */
Tensor op_copy_into(Context *c, Tensor x, Tensor into);       /* gives `into` */
Tensor op_contiguous(Context *c, Tensor x);                   /* x itself, if it already is */
Tensor op_joined(Context *c, const Tensor *parts, int count); /* along the channels */
Tensor op_from_bytes(Context *c, Tensor bytes, float scale);
Tensor op_symmetrised(Context *c, Tensor pairs);
Tensor op_symmetric_window(Context *c, Tensor weights, const Linear *layer); /* in the order of its `weights` */

enum { CLEAR_UNIT = 64 };
Tensor op_zeros(Context *c, int rows, int columns, int channels);
void op_clear(Context *c, float *block, size_t count); /* a multiple of CLEAR_UNIT */

Tensor op_sums_along(Context *c, Tensor x,
                     int axis);                  /* which is left with size 1; for gradients, and has none */
Tensor op_offset_sums(Context *c, Tensor pairs); /* [1, 2 L - 1, C], by j - i; likewise */

/* Over each row's channels. */
Tensor op_norm(Context *c, Tensor x, const Norm *norm);
Tensor op_softmax(Context *c, Tensor x);
Tensor op_sums(Context *c, Tensor x);    /* [A, B, 1] */
Tensor op_squares(Context *c, Tensor x); /* the sums of squares, likewise */
Tensor op_unit(Context *c, Tensor x);    /* scaled to length 1 */

/* Group normalisation of `images` images that are stacked along the first axis, and then an activation. */
Tensor op_group_norm(Context *c, Tensor x, int images, const GroupNorm *norm, Activation activation);

/* Each of those images at another size, by the nearest pixel above and to the left. */
Tensor op_resampled(Context *c, Tensor x, int images, int rows, int columns);

/* For indices [A, B, N], row (i, j) is the sum of the N rows table[i, indices[i, j, n]]. An index outside the
 * table adds nothing. */
Tensor op_gather(Context *c, Tensor table, Tensor indices);

/* [L, L, C]: the row of `table` [1, 2 R + 1, C] for j - i, clipped to ±R. It takes memory for 2 L rows only. */
Tensor op_by_offset(Context *c, Tensor table, int length);

/* Rotary position embedding of [1, T, heads * D]; `turns` [1, T, D] holds D / 2 cosines, then as many sines. It
 * may overwrite x. */
Tensor op_rotary(Context *c, Tensor x, Tensor turns);

/* [H, W, C] -> [H / 2, W / 2, 4 C], rounding up with zeros. And back: cropped to `skip`, and added to it, which
 * may overwrite it. */
Tensor op_to_patches(Context *c, Tensor pixels);
Tensor op_from_patches(Context *c, Tensor patches, Tensor skip);

/* Normal numbers that depend on the key and their place alone. */
Tensor op_noise(Context *c, int rows, int columns, int channels, uint64_t key, float deviation);

Tensor op_logistic_noise(Context *c, int rows, int columns, int channels, uint64_t key);

/* The products, which layers.h describes. `out` may be left out. */
Tensor op_dense(Context *c, const Dense *dense);
Tensor op_linear(Context *c, Tensor x, const Linear *layer);
Tensor op_matmul(Context *c, Matmul matmul);
Tensor op_product(Context *c, Tensor a, Tensor b); /* a matmul with nothing else */

/* From and to [N, rows, heads * D]. `roots` is for N = 1, and may be none. In the second, a row attends to none
 * after it. */
Tensor op_attention(Context *c, Tensor query, Tensor key, Tensor value, int heads, Tensor roots);
Tensor op_causal_attention(Context *c, Tensor query, Tensor key, Tensor value, int heads);

/* For the operations' own checks. */
Tensor op_new_like(Context *c, Tensor x);
bool op_is_real(Tensor t);
bool op_has_shape(Tensor t, Type type, int rows, int columns, int channels);
bool op_has_rows(Tensor t, Type type, int rows, int columns, int channels); /* and runs along its channels */
Tensor op_along_channels(Context *c, Tensor x); /* x, or a copy that runs along its channels */

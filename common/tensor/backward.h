/* Each operation's gradient, which its front puts on the tape with what the comment here names. An operation
 * that is made of others needs none. */
#pragma once

#include "tensor/ops.h"
#include "tensor/ops_graph.h"
#include "tensor/tape.h"

/* backward.c */
Backward backward_blend;        /* Blend */
Backward backward_norm;         /* NormItems */
Backward backward_group_norm;   /* GroupNormItems */
Backward backward_softmax;      /* RowItems */
Backward backward_row_sums;     /* RowItems */
Backward backward_gather;       /* GatherItems, with the table as it was given */
Backward backward_rotary;       /* RotaryItems */
Backward backward_to_patches;   /* PatchItems */
Backward backward_from_patches; /* PatchItems */

/* The gradient of x, where the result was activation(x) * factor. `factor` may be none. */
Tensor backward_slope(Context *c, Tensor x, Activation activation, Tensor factor, Tensor dy);

/* Adds the gradient of op_norm's input to `into`, and those of the weights to the tape. */
void backward_norm_into(Context *c, Tensor x, const Norm *norm, Tensor dy, Tensor into);

/* The gradient of a table like `table`, from that of the rows that were gathered from it. */
Tensor backward_scatter(Context *c, Tensor table, Tensor indices, Tensor dy);

/* backward_products.c */
Backward backward_matmul; /* Matmul */
void backward_record_dense(Context *c, const Dense *dense, Tensor out);

/* backward_protein.c */
Backward backward_relative_frames; /* RelativeFrameItems */
Backward backward_move_frames;     /* MoveFrameItems */
Backward backward_contact_hints;   /* HintItems */
Backward backward_attend_template; /* AttendTemplateItems */

/* `d` [N, L, FRAME_VALUES] holds N terms for each frame. */
void backward_add_to_frames(Context *c, Frames frames, Tensor d);

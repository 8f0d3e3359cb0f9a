#include "tensor/ops_loss.h"

#include "tensor/backward.h"
#include "tensor/elements/backward.h"
#include "tensor/elements/loss.h"

/* A loss is outside the tape, and leaves nothing behind. */
typedef struct {
    bool recording;
    Scope scope;
} Aside;

static Aside begin(Context *c) {
    return (Aside){tape_pause(c), context_scope(c)};
}

static void add_values(Context *c, Tensor values, float weight, Tensor total) {
    Tensor sum = op_sums(c, view_swapped(view_transposed(op_sums(c, view_swapped(values)))));
    op_blend(c, &(Blend){.terms = {{sum, weight}}, .residual = total, .into = total});
}

static void end(Context *c, Aside aside) {
    context_keep(c, aside.scope, nullptr, 0);
    tape_resume(c, aside.recording);
}

static void row_loss(Context *c, Operation operation, Tensor x, Tensor targets, int target_channels,
                     float weight, Tensor total) {
    int rows = x.shape[0], columns = x.shape[1];
    context_require(c,
                    op_is_real(x) &&
                        (!target_channels || op_has_rows(targets, TYPE_F32, rows, columns, target_channels)),
                    "loss");
    Aside aside = begin(c);
    LossItems items = {context_new(c, TYPE_F32, rows, columns, 1), .targets = targets, .weight = weight};
    items.out = op_new_like(c, x);
    items.in = op_along_channels(c, x);
    context_run(c, operation, &items, rows, columns);
    add_values(c, items.value, 1, total);
    tape_add(c, x, items.out, 1);
    end(c, aside);
}

void op_cross_entropy(Context *c, Tensor logits, Tensor targets, float weight, Tensor total) {
    row_loss(c, OPERATION_cross_entropy, logits, targets, 2, weight, total);
}

void op_trace_loss(Context *c, Tensor outputs, Tensor targets, Tensor total) {
    context_require(c, outputs.shape[2] == TRACE_OUTPUTS, "trace loss");
    row_loss(c, OPERATION_trace_loss, outputs, targets, 4, 1, total);
}

void op_choice_loss(Context *c, Tensor logits, float weight, Tensor total) {
    row_loss(c, OPERATION_choice_loss, logits, (Tensor){}, 0, weight, total);
}

void op_squared_error(Context *c, Tensor x, Tensor target, float weight, Tensor total) {
    Aside aside = begin(c);
    Tensor miss = op_blend(c, &(Blend){.terms = {{x, 1}, {target, -1}}});
    add_values(c, op_squares(c, miss), weight, total);
    tape_add(c, x, miss, 2 * weight);
    end(c, aside);
}

static FrameLossItems run_on_frames(Context *c, Operation operation, FrameLossItems items, int rows,
                                    int columns, int channels, Tensor total) {
    int length = items.points.shape[1];
    context_require(
        c,
        op_has_rows(items.points, TYPE_F32, 1, length, 3) &&
            (!tensor_given(items.rotations) || op_has_rows(items.rotations, TYPE_F32, 1, length, 9)) &&
            (!tensor_given(items.truth) || op_has_rows(items.truth, TYPE_F32, 1, length, TRUTH_VALUES)),
        "frames");
    items.value = context_new(c, TYPE_F32, rows, columns, 1);
    items.out = context_new(c, TYPE_F32, rows, columns, channels);
    context_run(c, operation, &items, rows, columns);
    add_values(c, items.value, 1, total);
    return items;
}

void op_aligned_error(Context *c, Frames frames, Tensor truth, float weight, float close_weight, Tensor total) {
    int length = frames.points.shape[1];
    Aside aside = begin(c);
    FrameLossItems items = {.rotations = frames.rotations, frames.points, truth, weight, close_weight};
    Tensor d = run_on_frames(c, OPERATION_aligned_error, items, length, length, FRAME_VALUES, total).out;
    backward_add_to_frames(c, frames, view_transposed(d));
    tape_add(c, frames.points, view_slice(d, 2, FRAME_POINT, 3), -1);
    end(c, aside);
}

void op_peptide_loss(Context *c, Frames frames, float weight, Tensor total) {
    int bonds = frames.points.shape[1] - 1;
    Aside aside = begin(c);
    FrameLossItems items = {.rotations = frames.rotations, frames.points, .weight = weight};
    Tensor d = run_on_frames(c, OPERATION_peptide_loss, items, 1, bonds, 2 * FRAME_VALUES, total).out;
    for (int side = 0; side < 2; side++)
        backward_add_to_frames(
            c,
            (Frames){view_slice(frames.rotations, 1, side, bonds), view_slice(frames.points, 1, side, bonds)},
            view_chunk(d, side, 2));
    end(c, aside);
}

Tensor op_lddt(Context *c, Tensor points, Tensor truth, float weight, Tensor total) {
    bool recording = tape_pause(c);
    FrameLossItems items = {.points = points, .truth = truth, .weight = weight};
    items = run_on_frames(c, OPERATION_residue_lddt, items, 1, points.shape[1], 2, total);
    tape_resume(c, recording);
    return items.out;
}

Tensor op_moments(Context *c, Tensor gradient, Tensor squares, Moments moments) {
    const int *shape = gradient.shape;
    context_require(c,
                    op_has_rows(moments.first, TYPE_F32, shape[0], shape[1], shape[2]) &&
                        op_has_rows(moments.second, TYPE_F32, shape[0], shape[1], shape[2]),
                    "moments");
    MomentItems items = {op_new_like(c, gradient), gradient, squares, moments};
    context_run(c, OPERATION_moments, &items, shape[0], shape[1]);
    return items.out;
}

#include "tensor/backward.h"

#include "tensor/elements/backward.h"
#include "tensor/elements/groups.h"

Tensor backward_slope(Context *c, Tensor x, Activation activation, Tensor factor, Tensor dy) {
    if (!activation)
        return tensor_given(factor) ? op_times(c, dy, factor) : dy;
    int shape[AXES] = {dy.shape[0], dy.shape[1], dy.shape[2] * (activation == ACTIVATION_GLU ? 2 : 1)};
    SlopeItems items = {
        .in = op_along_channels(c, view_stretched(x, shape)), .dy = dy, .activation = activation};
    items.factor = tensor_given(factor) ? view_stretched(factor, dy.shape) : factor;
    items.out = op_new_like(c, items.in);
    context_run(c, OPERATION_slope, &items, shape[0], shape[1]);
    return items.out;
}

void backward_blend(Context *c, const void *saved, const Tensor *dy) {
    const Blend *blend = saved;
    Blend inner = {.constant = blend->constant};
    for (int k = 0; k < BLEND_TERMS; k++)
        inner.terms[k] = blend->terms[k];
    Tensor sum = blend->activation ? op_blend(c, &inner) : (Tensor){};
    Tensor d_sum = backward_slope(c, sum, blend->activation, blend->gate, *dy);
    for (int k = 0; k < BLEND_TERMS; k++)
        tape_add(c, blend->terms[k].x, d_sum, blend->terms[k].scale);
    if (tape_follows(c, blend->gate)) {
        inner.activation = blend->activation;
        inner.gate = *dy;
        tape_add(c, blend->gate, op_blend(c, &inner), 1);
    }
    tape_add(c, blend->residual, *dy, 1);
}

void backward_norm_into(Context *c, Tensor x, const Norm *norm, Tensor dy, Tensor into) {
    int rows = x.shape[0], runs = DIVIDE_UP(x.shape[1], NORM_BACK_PIXELS);
    NormBackItems items = {into, context_new(c, TYPE_F32, rows, runs, 2 * x.shape[2]), .scale = norm->scale};
    items.in = op_along_channels(c, x);
    items.dy = op_along_channels(c, dy);
    context_run(c, OPERATION_norm_back, &items, rows, runs);
    tape_add(c, norm->scale, view_chunk(items.sums, 0, 2), 1);
    tape_add(c, norm->shift, view_chunk(items.sums, 1, 2), 1);
}

void backward_norm(Context *c, const void *saved, const Tensor *dy) {
    const NormItems *a = saved;
    Tensor dx = op_zeros(c, a->in.shape[0], a->in.shape[1], a->in.shape[2]);
    backward_norm_into(c, a->in, &a->norm, *dy, dx);
    tape_add(c, a->in, dx, 1);
}

/* From [images, 1, C], the mean over each group of `pixels` pixels, again for each channel. */
static Tensor group_means(Context *c, Tensor x, int groups, int pixels) {
    int images = x.shape[0], shape[AXES] = {images, groups, x.shape[2] / groups};
    Tensor sums = view_stretched(op_sums(c, view_reshaped(x, images, groups, shape[2])), shape);
    return view_reshaped(op_scale(c, sums, 1 / (float)(pixels * shape[2])), images, 1, x.shape[2]);
}

void backward_group_norm(Context *c, const void *saved, const Tensor *dy) {
    const GroupNormItems *a = saved;
    int images = a->maps.shape[0], groups = a->norm.groups;
    Tensor x = view_grid(view_flat(op_contiguous(c, a->in)), images), map[GROUP_MAPS];
    for (int k = 0; k < GROUP_MAPS; k++)
        map[k] = view_slice(a->maps, 1, k, 1);
    Tensor y = op_blend(c, &(Blend){.terms = {{x, 1}}, .gate = map[GROUP_TIMES], .residual = map[GROUP_PLUS]});
    Tensor d = backward_slope(c, y, a->activation, (Tensor){}, view_grid(view_flat(*dy), images));
    Tensor plain = op_blend(c, &(Blend){.terms = {{x, 1}, {map[GROUP_MEAN], -1}}, .gate = map[GROUP_FACTOR]});
    Tensor d_shift = op_sums_along(c, d, 1), d_scale = op_sums_along(c, op_times(c, d, plain), 1);
    tape_add(c, a->norm.affine.shift, d_shift, 1);
    tape_add(c, a->norm.affine.scale, d_scale, 1);
    Tensor pull = group_means(c, op_times(c, d_shift, map[GROUP_TIMES]), groups, x.shape[1]);
    Tensor along = group_means(c, op_times(c, d_scale, map[GROUP_TIMES]), groups, x.shape[1]);
    Tensor against =
        op_blend(c, &(Blend){.terms = {{plain, -1}}, .gate = along, .residual = op_scale(c, pull, -1)});
    Tensor dx = op_blend(c, &(Blend){.terms = {{d, 1}}, .gate = map[GROUP_TIMES], .residual = against});
    tape_add(c, a->in, view_grid(view_flat(dx), a->in.shape[0]), 1);
}

void backward_softmax(Context *c, const void *saved, const Tensor *dy) {
    const RowItems *a = saved;
    SlopeItems items = {op_new_like(c, a->out), a->out, .dy = *dy};
    context_run(c, OPERATION_softmax_back, &items, dy->shape[0], dy->shape[1]);
    tape_add(c, a->in, items.out, 1);
}

void backward_row_sums(Context *c, const void *saved, const Tensor *dy) {
    const RowItems *a = saved;
    tape_add(c, a->in, a->squared ? op_times(c, a->in, *dy) : view_stretched(*dy, a->in.shape),
             a->squared ? 2 : 1);
}

Tensor backward_scatter(Context *c, Tensor table, Tensor indices, Tensor dy) {
    GatherItems items = {dy, op_zeros(c, table.shape[0], table.shape[1], dy.shape[2]), indices};
    context_run(c, OPERATION_scatter, &items, table.shape[0], SCATTER_BUCKETS);
    return items.table;
}

void backward_gather(Context *c, const void *saved, const Tensor *dy) {
    const GatherItems *a = saved;
    tape_add(c, a->table, backward_scatter(c, a->table, a->indices, *dy), 1);
}

void backward_rotary(Context *c, const void *saved, const Tensor *dy) {
    const RotaryItems *a = saved;
    RotaryItems items = {op_new_like(c, *dy), *dy, a->turns, .back = true};
    context_run(c, OPERATION_rotary, &items, dy->shape[0], dy->shape[1]);
    tape_add(c, a->in, items.out, 1);
}

void backward_to_patches(Context *c, const void *saved, const Tensor *dy) {
    const PatchItems *a = saved;
    Tensor nothing = view_stretched(op_zeros(c, 1, 1, a->pixels.shape[2]), a->pixels.shape);
    tape_add(c, a->pixels, op_from_patches(c, *dy, nothing), 1);
}

void backward_from_patches(Context *c, const void *saved, const Tensor *dy) {
    const PatchItems *a = saved;
    tape_add(c, a->skip, *dy, 1);
    tape_add(c, a->patches, op_to_patches(c, *dy), 1);
}

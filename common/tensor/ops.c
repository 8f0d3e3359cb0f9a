/* The checks of ops.h, and op_blend with what is made of it alone. */
#include "tensor/ops.h"

#include "tensor/backward.h"
#include "tensor/elements/basic.h"

bool op_is_real(Tensor t) {
    return t.data && t.type == TYPE_F32;
}

bool op_has_shape(Tensor t, Type type, int rows, int columns, int channels) {
    return t.data && t.type == type && t.shape[0] == rows && t.shape[1] == columns && t.shape[2] == channels;
}

bool op_has_rows(Tensor t, Type type, int rows, int columns, int channels) {
    return op_has_shape(t, type, rows, columns, channels) && tensor_runs_along(t, 2);
}

Tensor op_new_like(Context *c, Tensor x) {
    return context_new(c, TYPE_F32, x.shape[0], x.shape[1], x.shape[2]);
}

static void widen(int shape[AXES], Tensor t) {
    for (int axis = 0; axis < AXES; axis++)
        shape[axis] = MAX(shape[axis], t.shape[axis]);
}

/* An operand with the result's shape, and its axes turned as the result's are. */
static Tensor blend_operand(Context *c, Tensor t, Tensor out, bool planar) {
    if (!tensor_given(t))
        return t;
    t = view_stretched(t, out.shape);
    context_require(c, op_is_real(t), "blend");
    return planar ? view_swapped(t) : t;
}

static bool is_in_place(const Blend *blend) {
    bool found = blend->into.data == blend->gate.data || blend->into.data == blend->residual.data;
    for (int k = 0; k < BLEND_TERMS; k++)
        found = found || blend->into.data == blend->terms[k].x.data;
    return found;
}

static void record_blend(Context *c, const Blend *blend, Tensor out) {
    bool needed = NEEDS_GRADIENT(c, blend->gate, blend->residual);
    for (int k = 0; k < BLEND_TERMS; k++)
        needed = needed || NEEDS_GRADIENT(c, blend->terms[k].x);
    if (needed)
        tape_record(c, (Step){backward_blend, blend, sizeof *blend, {out}, out.data == blend->into.data});
}

Tensor op_blend(Context *c, const Blend *blend) {
    BlendItems items = {.constant = blend->constant, .activation = blend->activation};
    int shape[AXES] = {};
    for (int k = 0; k < BLEND_TERMS; k++) {
        Tensor x = blend->terms[k].x;
        if (!tensor_given(x))
            continue;
        if (blend->activation == ACTIVATION_GLU) {
            x = view_chunk(x, 0, 2);
            items.second_half[items.count] = x.shape[2] * x.stride[2];
        }
        widen(shape, x);
        items.scales[items.count] = blend->terms[k].scale;
        items.terms[items.count++] = x;
    }
    widen(shape, blend->gate);
    widen(shape, blend->residual);
    Tensor out = tensor_given(blend->into) && !(c->recording && is_in_place(blend))
                     ? blend->into
                     : context_new(c, TYPE_F32, shape[0], shape[1], shape[2]);
    bool planar = !tensor_runs_along(out, 2); /* the lanes follow the axis that the result runs along */
    context_require(c, op_is_real(out) && (!planar || tensor_runs_along(out, 1)), "blend");
    for (int k = 0; k < items.count; k++)
        items.terms[k] = blend_operand(c, items.terms[k], out, planar);
    items.gate = blend_operand(c, blend->gate, out, planar);
    items.residual = blend_operand(c, blend->residual, out, planar);
    items.out = blend_operand(c, out, out, planar);
    context_run(c, OPERATION_blend, &items, items.out.shape[0], items.out.shape[1]);
    if (c->recording)
        record_blend(c, blend, out);
    return out;
}

Tensor op_add(Context *c, Tensor a, Tensor b) {
    return op_blend(c, &(Blend){.terms = {{a, 1}, {b, 1}}});
}

Tensor op_times(Context *c, Tensor a, Tensor b) {
    return op_blend(c, &(Blend){.terms = {{a, 1}}, .gate = b});
}

Tensor op_scale(Context *c, Tensor x, float scale) {
    return op_blend(c, &(Blend){.terms = {{x, scale}}});
}

Tensor op_copy(Context *c, Tensor x) {
    return op_scale(c, x, 1);
}

Tensor op_copy_into(Context *c, Tensor x, Tensor into) {
    return op_blend(c, &(Blend){.terms = {{x, 1}}, .into = into});
}

Tensor op_contiguous(Context *c, Tensor x) {
    return view_is_contiguous(x) ? x : op_copy(c, x);
}

Tensor op_along_channels(Context *c, Tensor x) {
    return tensor_runs_along(x, 2) ? x : op_copy(c, x);
}

Tensor op_joined(Context *c, const Tensor *parts, int count) {
    int channels = 0;
    for (int k = 0; k < count; k++)
        channels += parts[k].shape[2];
    Tensor x = context_new(c, TYPE_F32, parts[0].shape[0], parts[0].shape[1], channels);
    for (int k = 0, first = 0; k < count; first += parts[k++].shape[2])
        if (tensor_given(parts[k]))
            op_copy_into(c, parts[k], view_slice(x, 2, first, parts[k].shape[2]));
    return x;
}

Tensor op_symmetrised(Context *c, Tensor pairs) {
    return op_blend(c, &(Blend){.terms = {{pairs, 0.5f}, {view_transposed(pairs), 0.5f}}});
}

Tensor op_symmetric_window(Context *c, Tensor weights, const Linear *layer) {
    int side = layer->width;
    Tensor out = op_new_like(c, weights), shaped[2] = {weights, out};
    for (int k = 0; k < 2; k++)
        shaped[k] = view_reshaped(shaped[k], layer->outputs, side * side, layer->inputs);
    for (int tap = 0; tap < side * side; tap++)
        op_blend(c, &(Blend){.terms = {{view_slice(shaped[0], 1, tap, 1), 0.5f},
                                       {view_slice(shaped[0], 1, tap % side * side + tap / side, 1), 0.5f}},
                             .into = view_slice(shaped[1], 1, tap, 1)});
    return out;
}

Tensor op_zeros(Context *c, int rows, int columns, int channels) {
    return op_blend(c, &(Blend){.into = context_new(c, TYPE_F32, rows, columns, channels)});
}

void op_clear(Context *c, float *block, size_t count) {
    op_blend(c, &(Blend){.into = view_memory(block, TYPE_F32, 1, (int)(count / CLEAR_UNIT), CLEAR_UNIT)});
}

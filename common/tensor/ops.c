#include "tensor/ops.h"

#include <stdlib.h>

#include "base/memory.h"
#include "tensor/elements/basic.h"
#include "tensor/elements/groups.h"

bool op_is_real(Tensor t) {
    return t.data && t.type == TYPE_F32;
}

bool op_has_shape(Tensor t, Type type, int rows, int columns, int channels) {
    return t.data && t.type == type && t.shape[0] == rows && t.shape[1] == columns && t.shape[2] == channels;
}

bool op_has_rows(Tensor t, Type type, int rows, int columns, int channels) {
    return op_has_shape(t, type, rows, columns, channels) && tensor_runs_along(t, 2);
}

static Tensor new_like(Context *c, Tensor x) {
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

Tensor op_blend(Context *c, const Blend *blend) {
    BlendItems items = {.constant = blend->constant, .activation = blend->activation};
    int shape[AXES] = {0};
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
    Tensor out =
        tensor_given(blend->into) ? blend->into : context_new(c, TYPE_F32, shape[0], shape[1], shape[2]);
    bool planar = !tensor_runs_along(out, 2); /* the lanes follow the axis that the result runs along */
    context_require(c, op_is_real(out) && (!planar || tensor_runs_along(out, 1)), "blend");
    for (int k = 0; k < items.count; k++)
        items.terms[k] = blend_operand(c, items.terms[k], out, planar);
    items.gate = blend_operand(c, blend->gate, out, planar);
    items.residual = blend_operand(c, blend->residual, out, planar);
    items.out = blend_operand(c, out, out, planar);
    context_run(c, OPERATION_blend, &items, items.out.shape[0], items.out.shape[1]);
    return out;
}

Tensor op_add(Context *c, Tensor a, Tensor b) {
    return op_blend(c, &(Blend){.terms = {{a, 1}, {b, 1}}});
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

Tensor op_norm(Context *c, Tensor x, const Norm *norm) {
    bool planar = !tensor_runs_along(x, 2) && tensor_runs_along(x, 1);
    int rows = x.shape[0], columns = x.shape[1], channels = x.shape[2];
    context_require(c, op_is_real(x) && op_has_shape(norm->scale, TYPE_F32, 1, 1, channels), "norm");
    Scope scope = context_scope(c);
    NormItems items = {.norm = *norm, .in = planar ? x : op_along_channels(c, x)};
    items.out = planar ? context_new_planar(c, rows, columns, channels) : new_like(c, x);
    context_run(c, planar ? OPERATION_norm_planes : OPERATION_norm, &items, rows,
                planar ? DIVIDE_UP(columns, NORM_PLANES_PIXELS) : columns);
    return context_result(c, scope, items.out);
}

Tensor op_group_norm(Context *c, Tensor x, int images, const GroupNorm *norm, Activation activation) {
    int rows = x.shape[0], channels = x.shape[2];
    bool fits =
        op_is_real(x) && images > 0 && rows % images == 0 && norm->groups > 0 && channels % norm->groups == 0;
    context_require(c, fits && op_has_shape(norm->affine.scale, TYPE_F32, 1, 1, channels), "group norm");
    GroupNormItems items = {new_like(c, x), .norm = *norm, .activation = activation};
    Scope scope = context_scope(c);
    items.in = op_along_channels(c, x);
    items.moments = context_new(c, TYPE_F32, rows, 2, channels);
    items.maps = context_new(c, TYPE_F32, images, 2, channels);
    context_run(c, OPERATION_row_moments, &items, rows, DIVIDE_UP(channels, MOMENT_CHANNELS));
    context_run(c, OPERATION_group_maps, &items, images, norm->groups);
    context_run(c, OPERATION_group_norm, &items, rows, x.shape[1]);
    return context_result(c, scope, items.out);
}

Tensor op_resampled(Context *c, Tensor x, int images, int rows, int columns) {
    if (!context_require(c, images > 0 && x.shape[0] % images == 0 && rows > 0 && columns > 0, "resample"))
        return (Tensor){0};
    Scope scope = context_scope(c);
    Tensor sources =
        view_memory(NEW(int32_t, (size_t)images * rows * columns), TYPE_I32, images * rows, columns, 1);
    for (int i = 0; i < images * rows; i++)
        for (int j = 0; j < columns; j++)
            *tensor_indices(&sources, i, j) =
                i * (x.shape[0] / images) / rows * x.shape[1] + j * x.shape[1] / columns;
    Tensor indices = context_upload(c, sources);
    free(sources.data);
    return context_result(c, scope, op_gather(c, view_flat(op_contiguous(c, x)), indices));
}

Tensor op_softmax(Context *c, Tensor x) {
    context_require(c, op_is_real(x), "softmax");
    Scope scope = context_scope(c);
    RowItems items = {.in = op_along_channels(c, x)};
    items.out = new_like(c, x);
    context_run(c, OPERATION_softmax, &items, x.shape[0], x.shape[1]);
    return context_result(c, scope, items.out);
}

static Tensor row_sums(Context *c, Tensor x, bool squared) {
    context_require(c, op_is_real(x), "sums");
    RowItems items = {context_new(c, TYPE_F32, x.shape[0], x.shape[1], 1), x, squared};
    context_run(c, OPERATION_row_sums, &items, x.shape[0], x.shape[1]);
    return items.out;
}

Tensor op_sums(Context *c, Tensor x) {
    return row_sums(c, x, false);
}

Tensor op_squares(Context *c, Tensor x) {
    return row_sums(c, x, true);
}

Tensor op_unit(Context *c, Tensor x) {
    Scope scope = context_scope(c);
    Tensor length = op_blend(
        c, &(Blend){.terms = {{op_squares(c, x), 1}}, .constant = 1e-8f, .activation = ACTIVATION_SQRT});
    Tensor unit = op_blend(c, &(Blend){.terms = {{length, 1}}, .activation = ACTIVATION_RECIPROCAL, .gate = x});
    return context_result(c, scope, unit);
}

Tensor op_gather(Context *c, Tensor table, Tensor indices) {
    table = view_stretched(table, (int[]){indices.shape[0], table.shape[1], table.shape[2]});
    context_require(
        c, op_is_real(table) && indices.data && indices.type == TYPE_I32 && tensor_runs_along(indices, 2),
        "gather");
    GatherItems items = {context_new(c, TYPE_F32, indices.shape[0], indices.shape[1], table.shape[2]), table,
                         indices};
    context_run(c, OPERATION_gather, &items, indices.shape[0], indices.shape[1]);
    return items.out;
}

Tensor op_by_offset(Context *c, Tensor table, int length) {
    if (!context_require(c, length > 0 && table.shape[1] % 2 == 1, "offsets"))
        return (Tensor){0};
    Scope scope = context_scope(c);
    int reach = table.shape[1] / 2, count = 2 * length - 1;
    int32_t *rows = NEW(int32_t, count);
    for (int k = 0; k < count; k++)
        rows[k] = CLAMP(k - (length - 1), -reach, reach) + reach;
    Tensor line = op_gather(c, table, context_upload(c, view_memory(rows, TYPE_I32, 1, count, 1)));
    free(rows);
    return view_by_offset(context_result(c, scope, line));
}

Tensor op_rotary(Context *c, Tensor x, Tensor turns) {
    int size = turns.shape[2], positions = x.shape[1];
    if (!context_require(
            c, op_has_shape(turns, TYPE_F32, 1, positions, size) && size % 2 == 0 && x.shape[2] % size == 0,
            "rotary"))
        return (Tensor){0};
    Scope scope = context_scope(c);
    int heads = x.shape[2] / size;
    Tensor out = new_like(c, x);
    RotaryItems items = {view_heads(out, heads), view_heads(op_along_channels(c, x), heads),
                         op_along_channels(c, turns)};
    context_require(c, op_is_real(items.in), "rotary");
    context_run(c, OPERATION_rotary, &items, positions, heads);
    return context_result(c, scope, out);
}

Tensor op_to_patches(Context *c, Tensor pixels) {
    context_require(c, op_is_real(pixels), "patches");
    int rows = DIVIDE_UP(pixels.shape[0], 2), columns = DIVIDE_UP(pixels.shape[1], 2);
    PatchItems items = {.pixels = pixels,
                        .patches = context_new(c, TYPE_F32, rows, columns, 4 * pixels.shape[2])};
    context_run(c, OPERATION_to_patches, &items, 2 * rows, 2 * columns);
    return items.patches;
}

Tensor op_from_patches(Context *c, Tensor patches, Tensor skip) {
    int rows = DIVIDE_UP(skip.shape[0], 2), columns = DIVIDE_UP(skip.shape[1], 2);
    context_require(c, op_is_real(skip) && op_has_shape(patches, TYPE_F32, rows, columns, 4 * skip.shape[2]),
                    "patches");
    Scope scope = context_scope(c);
    PatchItems items = {.patches = op_along_channels(c, patches), .skip = skip};
    items.pixels = new_like(c, skip);
    context_run(c, OPERATION_from_patches, &items, skip.shape[0], skip.shape[1]);
    return context_result(c, scope, items.pixels);
}

Tensor op_noise(Context *c, int rows, int columns, int channels, uint64_t key, float deviation) {
    NoiseItems items = {context_new(c, TYPE_F32, rows, columns, channels), key, deviation};
    context_run(c, OPERATION_noise, &items, rows, columns);
    return items.out;
}

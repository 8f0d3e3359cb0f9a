/* The operations of ops.h that work on whole rows: norms, sums, gathers and their like. */
#include <stdlib.h>

#include "base/memory.h"
#include "tensor/backward.h"
#include "tensor/elements/backward.h"
#include "tensor/elements/groups.h"

Tensor op_sums_along(Context *c, Tensor x, int axis) {
    if (axis == 2)
        return op_sums(c, x);
    RowItems items = {.in = axis ? x : view_transposed(x)};
    items.out = context_new(c, TYPE_F32, items.in.shape[0], 1, x.shape[2]);
    context_require(c, op_is_real(x), "sums");
    context_run(c, OPERATION_column_sums, &items, items.in.shape[0], 1);
    return axis ? items.out : view_transposed(items.out);
}

Tensor op_offset_sums(Context *c, Tensor pairs) {
    int length = pairs.shape[0];
    context_require(c, op_has_shape(pairs, TYPE_F32, length, length, pairs.shape[2]), "sums");
    RowItems items = {context_new(c, TYPE_F32, 1, 2 * length - 1, pairs.shape[2]), .in = pairs};
    context_run(c, OPERATION_offset_sums, &items, 1, 2 * length - 1);
    return items.out;
}

Tensor op_norm(Context *c, Tensor x, const Norm *norm) {
    bool planar = !tensor_runs_along(x, 2) && tensor_runs_along(x, 1);
    int rows = x.shape[0], columns = x.shape[1], channels = x.shape[2];
    context_require(c, op_is_real(x) && op_has_shape(norm->scale, TYPE_F32, 1, 1, channels), "norm");
    Scope scope = context_scope(c);
    NormItems items = {.norm = *norm, .in = planar ? x : op_along_channels(c, x)};
    items.out = planar ? context_new_planar(c, rows, columns, channels) : op_new_like(c, x);
    context_run(c, planar ? OPERATION_norm_planes : OPERATION_norm, &items, rows,
                planar ? DIVIDE_UP(columns, NORM_PLANES_PIXELS) : columns);
    if (NEEDS_GRADIENT(c, x, norm->scale))
        RECORD(c, backward_norm, items, items.out);
    return context_result(c, scope, items.out);
}

Tensor op_group_norm(Context *c, Tensor x, int images, const GroupNorm *norm, Activation activation) {
    int rows = x.shape[0], channels = x.shape[2];
    bool fits =
        op_is_real(x) && images > 0 && rows % images == 0 && norm->groups > 0 && channels % norm->groups == 0;
    context_require(c, fits && op_has_shape(norm->affine.scale, TYPE_F32, 1, 1, channels), "group norm");
    GroupNormItems items = {op_new_like(c, x), .norm = *norm, .activation = activation};
    Scope scope = context_scope(c);
    items.in = op_along_channels(c, x);
    items.moments = context_new(c, TYPE_F32, rows, 2, channels);
    items.maps = context_new(c, TYPE_F32, images, GROUP_MAPS, channels);
    context_run(c, OPERATION_row_moments, &items, rows, DIVIDE_UP(channels, MOMENT_CHANNELS));
    context_run(c, OPERATION_group_maps, &items, images, norm->groups);
    context_run(c, OPERATION_group_norm, &items, rows, x.shape[1]);
    if (NEEDS_GRADIENT(c, x, norm->affine.scale))
        RECORD(c, backward_group_norm, items, items.out);
    return context_result(c, scope, items.out);
}

Tensor op_resampled(Context *c, Tensor x, int images, int rows, int columns) {
    if (!context_require(c, images > 0 && x.shape[0] % images == 0 && rows > 0 && columns > 0, "resample"))
        return (Tensor){};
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
    items.out = op_new_like(c, x);
    context_run(c, OPERATION_softmax, &items, x.shape[0], x.shape[1]);
    if (NEEDS_GRADIENT(c, x))
        RECORD(c, backward_softmax, items, items.out);
    return context_result(c, scope, items.out);
}

static Tensor row_sums(Context *c, Tensor x, bool squared) {
    context_require(c, op_is_real(x), "sums");
    RowItems items = {context_new(c, TYPE_F32, x.shape[0], x.shape[1], 1), x, squared};
    context_run(c, OPERATION_row_sums, &items, x.shape[0], x.shape[1]);
    if (NEEDS_GRADIENT(c, x))
        RECORD(c, backward_row_sums, items, items.out);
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
    GatherItems given = {.table = table, .indices = indices};
    table = view_stretched(table, (int[]){indices.shape[0], table.shape[1], table.shape[2]});
    context_require(
        c, op_is_real(table) && indices.data && indices.type == TYPE_I32 && tensor_runs_along(indices, 2),
        "gather");
    GatherItems items = {context_new(c, TYPE_F32, indices.shape[0], indices.shape[1], table.shape[2]), table,
                         indices};
    context_run(c, OPERATION_gather, &items, indices.shape[0], indices.shape[1]);
    if (NEEDS_GRADIENT(c, table))
        RECORD(c, backward_gather, given, items.out);
    return items.out;
}

Tensor op_by_offset(Context *c, Tensor table, int length) {
    if (!context_require(c, length > 0 && table.shape[1] % 2 == 1, "offsets"))
        return (Tensor){};
    Scope scope = context_scope(c);
    int reach = table.shape[1] / 2, count = 2 * length - 1;
    int32_t *rows = NEW(int32_t, count);
    for (int k = 0; k < count; k++)
        rows[k] = CLAMP(k - (length - 1), -reach, reach) + reach;
    Tensor line = op_gather(c, table, context_upload(c, view_memory(rows, TYPE_I32, 1, count, 1)));
    free(rows);
    return view_by_offset(context_result(c, scope, line));
}

/* For a result that may overwrite x. */
static Tensor in_place_of(Context *c, Tensor x) {
    return !c->recording && op_is_real(x) && view_is_contiguous(x) ? x : op_new_like(c, x);
}

Tensor op_rotary(Context *c, Tensor x, Tensor turns) {
    int size = turns.shape[2], positions = x.shape[1];
    if (!context_require(
            c, op_has_shape(turns, TYPE_F32, 1, positions, size) && size % 2 == 0 && x.shape[2] % size == 0,
            "rotary"))
        return (Tensor){};
    Scope scope = context_scope(c);
    int heads = x.shape[2] / size;
    Tensor out = in_place_of(c, x);
    RotaryItems items = {view_heads(out, heads), view_heads(op_along_channels(c, x), heads),
                         .turns = op_along_channels(c, turns)};
    context_require(c, op_is_real(items.in), "rotary");
    context_run(c, OPERATION_rotary, &items, heads, positions);
    if (NEEDS_GRADIENT(c, x))
        RECORD(c, backward_rotary, items, items.out);
    return context_result(c, scope, out);
}

Tensor op_to_patches(Context *c, Tensor pixels) {
    context_require(c, op_is_real(pixels), "patches");
    int rows = DIVIDE_UP(pixels.shape[0], 2), columns = DIVIDE_UP(pixels.shape[1], 2);
    PatchItems items = {.pixels = pixels,
                        .patches = context_new(c, TYPE_F32, rows, columns, 4 * pixels.shape[2])};
    context_run(c, OPERATION_to_patches, &items, 2 * rows, 2 * columns);
    if (NEEDS_GRADIENT(c, pixels))
        RECORD(c, backward_to_patches, items, items.patches);
    return items.patches;
}

Tensor op_from_patches(Context *c, Tensor patches, Tensor skip) {
    int rows = DIVIDE_UP(skip.shape[0], 2), columns = DIVIDE_UP(skip.shape[1], 2);
    context_require(c, op_is_real(skip) && op_has_shape(patches, TYPE_F32, rows, columns, 4 * skip.shape[2]),
                    "patches");
    Scope scope = context_scope(c);
    PatchItems items = {.patches = op_along_channels(c, patches), .skip = skip};
    items.pixels = in_place_of(c, skip);
    context_run(c, OPERATION_from_patches, &items, skip.shape[0], skip.shape[1]);
    if (NEEDS_GRADIENT(c, patches, skip))
        RECORD(c, backward_from_patches, items, items.pixels);
    return context_result(c, scope, items.pixels);
}

Tensor op_noise(Context *c, int rows, int columns, int channels, uint64_t key, float deviation) {
    NoiseItems items = {context_new(c, TYPE_F32, rows, columns, channels), key, deviation, false};
    context_run(c, OPERATION_noise, &items, rows, columns);
    return items.out;
}

Tensor op_logistic_noise(Context *c, int rows, int columns, int channels, uint64_t key) {
    NoiseItems items = {context_new(c, TYPE_F32, rows, columns, channels), key, 1, true};
    context_run(c, OPERATION_noise, &items, rows, columns);
    return items.out;
}

Tensor op_from_bytes(Context *c, Tensor bytes, float scale) {
    context_require(c, op_has_rows(bytes, TYPE_U8, bytes.shape[0], bytes.shape[1], bytes.shape[2]), "bytes");
    ByteItems items = {op_new_like(c, bytes), bytes, scale};
    context_run(c, OPERATION_from_bytes, &items, bytes.shape[0], bytes.shape[1]);
    return items.out;
}

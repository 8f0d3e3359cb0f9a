#include "networks/resnet.h"

#include "tensor/ops.h"

GroupNorm resnet_load_norm(Parameters *p, const char *name, GroupNorm like) {
    like.affine = parameters_norm(p, name);
    return like;
}

static Linear optional(Parameters *p, const char *name) {
    return parameters_has(p, name) ? parameters_linear(p, name) : (Linear){};
}

Resnet resnet_load(Parameters *p, GroupNorm like) {
    return (Resnet){
        .norm1 = resnet_load_norm(p, "norm1", like),
        .conv1 = parameters_linear(p, "conv1"),
        .time = optional(p, "time_emb_proj"),
        .norm2 = resnet_load_norm(p, "norm2", like),
        .conv2 = parameters_linear(p, "conv2"),
        .shortcut = optional(p, "conv_shortcut"),
    };
}

Images resnet_run(Context *c, const Resnet *w, Images in, Tensor time) {
    Scope scope = context_scope(c);
    Tensor shift = w->time.outputs ? op_linear(c, time, &w->time) : (Tensor){};
    Tensor y = op_group_norm(c, in.x, in.count, &w->norm1, ACTIVATION_SILU);
    y = context_result(c, scope,
                       op_dense(c, &(Dense){{y}, .layer = &w->conv1, .add = {shift}, .images = in.count}));
    y = context_result(c, scope, op_group_norm(c, y, in.count, &w->norm2, ACTIVATION_SILU));
    Tensor shortcut = w->shortcut.outputs ? op_linear(c, in.x, &w->shortcut) : in.x;
    y = op_dense(c, &(Dense){{y}, .layer = &w->conv2, .residual = shortcut, .images = in.count});
    return (Images){context_result(c, scope, y), in.count};
}

Images resnet_convolve(Context *c, const Linear *conv, Images in) {
    return (Images){op_dense(c, &(Dense){{in.x}, .layer = conv, .images = in.count}), in.count};
}

/* All pixels by Winograd's method cost what a quarter of them would directly. */
Images resnet_halve(Context *c, const Linear *conv, Images in) {
    Scope scope = context_scope(c);
    int rows = in.x.shape[0] / in.count, columns = in.x.shape[1];
    context_require(c, rows % 2 == 0 && columns % 2 == 0, "halving");
    Tensor x = op_resampled(c, resnet_convolve(c, conv, in).x, in.count, rows / 2, columns / 2);
    return (Images){context_result(c, scope, x), in.count};
}

Images resnet_double(Context *c, const Linear *conv, Images in) {
    Scope scope = context_scope(c);
    Images large = {op_resampled(c, in.x, in.count, 2 * in.x.shape[0] / in.count, 2 * in.x.shape[1]), in.count};
    return (Images){context_result(c, scope, resnet_convolve(c, conv, large).x), in.count};
}

Tensor resnet_as_rows(Tensor x, int count) {
    return view_grid(view_flat(x), count);
}

Tensor resnet_as_images(Tensor rows, Images like) {
    return view_grid(view_flat(rows), like.x.shape[0]);
}

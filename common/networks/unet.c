#include "networks/unet.h"

#include <math.h>

#include "tensor/ops.h"

static const double SLOWEST_WAVE = 0.25; /* radians for each unit of the signal's logarithm */

static void load_blocks(Blocks *blocks, Parameters *p, const char *path, int level) {
    parameters_enter(p, "generator.unet.%s.%d.", path, level);
    blocks->count = parameters_count(p, "", ".conv.weight", UNET_MOST_BLOCKS);
    for (int n = 0; n < blocks->count; n++) {
        parameters_enter(p, "generator.unet.%s.%d.%d.", path, level, n);
        blocks->blocks[n] = (Block){
            .norm1 = parameters_norm(p, "norm1"),
            .edges = parameters_coarse_linear(p, "edges"),
            .gate = parameters_coarse_linear(p, "gate"),
            .norm2 = parameters_norm(p, "norm2"),
            .out1 = parameters_coarse_linear(p, "out1"),
            .norm3 = parameters_norm(p, "norm3"),
            .conv = parameters_coarse_linear(p, "conv"),
            .time = parameters_linear(p, "time"),
            /* At full resolution, bytes here would double the latent's error. */
            .out2 = level ? parameters_coarse_linear(p, "out2") : parameters_linear(p, "out2"),
        };
    }
}

void unet_load(UNet *unet, Parameters *p) {
    parameters_enter(p, "generator.unet.");
    unet->time1 = parameters_linear(p, "time1");
    unet->time2 = parameters_linear(p, "time2");
    unet->inputs = parameters_coarse_linear(p, "inputs");
    unet->recycle = parameters_linear(p, "recycle");
    unet->offset = parameters_table_transposed(p, "offset");
    unet->norm = parameters_norm(p, "norm");
    unet->cross = (CrossAttention){
        .norm = parameters_norm(p, "cross.norm"),
        .query = parameters_linear(p, "cross.query"),
        .key_value = parameters_linear(p, "cross.key_value"),
        .out = parameters_linear(p, "cross.out"),
        .heads = parameters_setting(p, "cross_heads", 4, WIDEST_LAYER),
    };
    unet->level_count = 1 + parameters_count(p, "shrink.", ".weight", UNET_MOST_LEVELS - 1);
    for (int level = 0; level + 1 < unet->level_count; level++) {
        unet->levels[level].shrink = parameters_coarse_linear(p, NUMBERED("shrink", level));
        unet->levels[level].grow = parameters_coarse_linear(p, NUMBERED("grow", level));
    }
    for (int level = 0; level < unet->level_count; level++) {
        load_blocks(&unet->levels[level].down, p, "down", level);
        load_blocks(&unet->levels[level].up, p, "up", level);
    }
}

/* From channels (a, b, c, d) to (a bᵀ, cᵀ d), each channel a matrix over the residues. */
static Tensor triangles(Context *c, Tensor edges) {
    Tensor out = context_new_planar(c, edges.shape[0], edges.shape[1], edges.shape[2] / 2), part[4];
    for (int k = 0; k < 4; k++)
        part[k] = view_planes(view_chunk(edges, k, 4));
    op_matmul(c, (Matmul){part[0], view_swapped(part[1]), view_planes(view_chunk(out, 0, 2)), .scale = 1});
    op_matmul(c, (Matmul){view_swapped(part[2]), part[3], view_planes(view_chunk(out, 1, 2)), .scale = 1});
    return out;
}

/* It may overwrite x. */
static Tensor triangle_update(Context *c, const Block *w, Tensor x) {
    Scope scope = context_scope(c);
    Tensor edges =
        op_dense(c, &(Dense){{x}, &w->norm1, &w->edges, .activation = ACTIVATION_GLU, .planar = true});
    Tensor sums = context_result(c, scope, triangles(c, edges));
    Dense gate = {{x}, &w->norm1, &w->gate, .activation = ACTIVATION_SIGMOID};
    return context_result(
        c, scope,
        op_dense(c, &(Dense){{sums}, &w->norm2, &w->out1, .gate = &gate, .residual = x, .spends = true}));
}

/* Releases what was made since `scope` as it goes. */
static Tensor run_blocks(Context *c, const Blocks *blocks, Scope scope, Tensor x, Tensor time) {
    for (const Block *w = blocks->blocks; w < blocks->blocks + blocks->count; w++) {
        x = triangle_update(c, w, x);
        KEEP(c, scope, x, time);
        x = op_dense(c, &(Dense){{x},
                                 &w->norm3,
                                 &w->conv,
                                 .add = {op_linear(c, time, &w->time)},
                                 .activation = ACTIVATION_SILU,
                                 .then = &w->out2,
                                 .residual = x});
        KEEP(c, scope, x, time);
    }
    return x;
}

static Tensor cross_attend(Context *c, const CrossAttention *w, Tensor x, Tensor single) {
    Tensor query = op_dense(c, &(Dense){{view_flat(x)}, &w->norm, .layer = &w->query}),
           key_value = op_linear(c, single, &w->key_value);
    Tensor read =
        op_attention(c, query, view_chunk(key_value, 0, 2), view_chunk(key_value, 1, 2), w->heads, (Tensor){});
    return op_dense(c, &(Dense){{view_grid(read, x.shape[0])}, .layer = &w->out, .residual = x});
}

static Tensor time_embedding(Context *c, const UNet *w, double signal) {
    float waves[2 * UNET_TIME_WAVES];
    for (int k = 0; k < UNET_TIME_WAVES; k++) {
        waves[k] = (float)sin(log(signal) * SLOWEST_WAVE * (k + 1));
        waves[UNET_TIME_WAVES + k] = (float)cos(log(signal) * SLOWEST_WAVE * (k + 1));
    }
    Tensor phase = context_upload(c, view_memory(waves, TYPE_F32, 1, 1, COUNT(waves)));
    return op_dense(c, &(Dense){{phase},
                                .layer = &w->time1,
                                .activation = ACTIVATION_SILU,
                                .then = &w->time2,
                                .then_activation = ACTIVATION_SILU});
}

Tensor unet_stem(Context *c, const UNet *w, Tensor noisy, double signal, Tensor pair, Tensor previous) {
    Scope scope = context_scope(c);
    Tensor trusted = op_scale(c, noisy, (float)(1 - UNET_LEAST_SIGNAL / signal));
    Tensor recycled = tensor_given(previous) ? op_linear(c, previous, &w->recycle) : previous;
    Tensor x = op_dense(c, &(Dense){{pair, view_transposed(pair), trusted},
                                    .layer = &w->inputs,
                                    .add = {op_by_offset(c, w->offset, pair.shape[0]), recycled}});
    return context_result(c, scope, x);
}

Tensor unet_run(Context *c, const UNet *w, Scope scope, Tensor stem, double signal, Tensor single) {
    Tensor time = time_embedding(c, w, signal), x = stem, skips[UNET_MOST_LEVELS];
    Scope scopes[UNET_MOST_LEVELS] = {scope};
    int level = 0;
    for (;; level++) {
        x = run_blocks(c, &w->levels[level].down, scopes[level], x, time);
        if (level == w->level_count - 1)
            break;
        skips[level] = x;
        scopes[level + 1] = context_scope(c);
        x = context_result(c, scopes[level + 1], op_linear(c, op_to_patches(c, x), &w->levels[level].shrink));
    }
    x = cross_attend(c, &w->cross, x, single);
    for (;; level--) {
        x = run_blocks(c, &w->levels[level].up, scopes[level], x, time);
        if (level == 0)
            break;
        x = op_from_patches(c, op_linear(c, x, &w->levels[level - 1].grow), skips[level - 1]);
        KEEP(c, scopes[level - 1], x, time);
    }
    return context_result(c, scope, op_norm(c, x, &w->norm));
}

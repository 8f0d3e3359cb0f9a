#include "networks/stable_unet.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "tensor/ops.h"

static const float TRANSFORMER_EPSILON = 1e-6f;
static const double LONGEST_PERIOD = 10000;

static void load_transformer(Transformer *w, Parameters *p, GroupNorm like, int heads) {
    like.epsilon = TRANSFORMER_EPSILON;
    *w = (Transformer){
        .norm = resnet_load_norm(p, "norm", like),
        .in = parameters_linear(p, "proj_in"),
        .norm1 = parameters_norm(p, "transformer_blocks.0.norm1"),
        .norm2 = parameters_norm(p, "transformer_blocks.0.norm2"),
        .norm3 = parameters_norm(p, "transformer_blocks.0.norm3"),
        .contract = parameters_linear(p, "transformer_blocks.0.ff.net.2"),
        .out = parameters_linear(p, "proj_out"),
        .heads = heads,
    };
    w->value = parameters_linear_part(p, "transformer_blocks.0.ff.net.0.proj", 0, w->contract.inputs);
    w->gate =
        parameters_linear_part(p, "transformer_blocks.0.ff.net.0.proj", w->contract.inputs, w->contract.inputs);
    parameters_count(p, "transformer_blocks.", ".norm1.weight", 1);
}

/* `block` is such as "down_blocks.1", and `resizer` what its last unit may end with. */
static void load_block(StableUNet *unet, Parameters *p, const char *block, int path, int level,
                       const char *resizer) {
    parameters_enter(p, "%s.", block);
    int count = parameters_count(p, "resnets.", ".conv1.weight", STABLE_MOST_UNITS - unet->unit_count);
    for (int n = 0; n < count; n++) {
        Unit *unit = &unet->units[unet->unit_count++];
        unit->path = path;
        parameters_enter(p, "%s.resnets.%d.", block, n);
        unit->resnet = resnet_load(p, unet->like);
        snprintf(unit->transformer_prefix, sizeof unit->transformer_prefix, "%s.attentions.%d.", block, n);
        parameters_enter(p, "%s", unit->transformer_prefix);
        if (parameters_has(p, "proj_in"))
            load_transformer(&unit->transformer, p, unet->like, unet->heads[level]);
        parameters_enter(p, "%s.", block);
        if (n == count - 1 && parameters_has(p, resizer))
            unit->resize = parameters_linear(p, resizer);
    }
}

void stable_unet_load(StableUNet *unet, Parameters *p) {
    parameters_enter(p, "%s", "");
    unet->time1 = parameters_linear(p, "time_embedding.linear_1");
    unet->time2 = parameters_linear(p, "time_embedding.linear_2");
    unet->first = parameters_linear(p, "conv_in");
    unet->last_norm = resnet_load_norm(p, "conv_norm_out", unet->like);
    unet->last = parameters_linear(p, "conv_out");
    int levels = parameters_count(p, "down_blocks.", ".resnets.0.conv1.weight", STABLE_MOST_LEVELS);
    for (int level = 0; level < levels; level++)
        load_block(unet, p, NUMBERED("down_blocks", level), UNIT_DOWN, level, "downsamplers.0.conv");
    load_block(unet, p, "mid_block", UNIT_MIDDLE, MAX(levels - 1, 0), "");
    for (int n = 0; n < levels; n++)
        load_block(unet, p, NUMBERED("up_blocks", n), UNIT_UP, levels - 1 - n, "upsamplers.0.conv");
}

static StableAttention load_attention(Parameters *p, const Unit *unit, const char *name) {
    parameters_enter(p, "%stransformer_blocks.0.%s.", unit->transformer_prefix, name);
    return (StableAttention){.query = parameters_linear(p, "to_q"),
                             .key = parameters_linear(p, "to_k"),
                             .value = parameters_linear(p, "to_v"),
                             .out = parameters_linear(p, "to_out.0")};
}

void stable_unet_load_map(StableUNet *unet, Parameters *p, Plane map) {
    for (Unit *unit = unet->units; unit < unet->units + unet->unit_count; unit++)
        if (unit->transformer.heads) {
            unit->transformer.self[map] = load_attention(p, unit, "attn1");
            unit->transformer.cross[map] = load_attention(p, unit, "attn2");
        }
}

void stable_unet_read(Context *c, const StableUNet *unet, Tensor prompt, StablePrompt *read) {
    read->branches = prompt.shape[0];
    for (int n = 0; n < unet->unit_count; n++)
        for (Plane map = 0; unet->units[n].transformer.heads && map < MAPS; map++) {
            read->key[n][map] = op_linear(c, prompt, &unet->units[n].transformer.cross[map].key);
            read->value[n][map] = op_linear(c, prompt, &unet->units[n].transformer.cross[map].value);
        }
}

/* One map's two attentions, from x to `out`: [branches, pixels, C]. */
static void attend(Context *c, const Transformer *w, Plane map, Tensor x, Tensor prompt_key,
                   Tensor prompt_value, Tensor out) {
    const StableAttention *self = &w->self[map], *cross = &w->cross[map];
    Scope scope = context_scope(c);
    Tensor y = op_norm(c, x, &w->norm1), query = op_linear(c, y, &self->query),
           key = op_linear(c, y, &self->key);
    Tensor read = op_attention(c, query, key, op_linear(c, y, &self->value), w->heads, (Tensor){});
    y = context_result(c, scope, op_dense(c, &(Dense){{read}, .layer = &self->out, .residual = x}));
    query = op_dense(c, &(Dense){{y}, &w->norm2, .layer = &cross->query});
    read = op_attention(c, query, prompt_key, prompt_value, w->heads, (Tensor){});
    op_blend(c, &(Blend){.terms = {{op_linear(c, read, &cross->out), 1}, {y, 1}}, .into = out});
    context_keep(c, scope, nullptr, 0);
}

static Images transform(Context *c, const Transformer *w, Images in, const Tensor *keys, const Tensor *values) {
    Tensor x = op_linear(
        c, resnet_as_rows(op_group_norm(c, in.x, in.count, &w->norm, ACTIVATION_NONE), in.count), &w->in);
    Tensor attended = op_new_like(c, x);
    for (int map = 0, branches = in.count / MAPS; map < MAPS; map++)
        attend(c, w, map, view_slice(x, 0, map * branches, branches), keys[map], values[map],
               view_slice(attended, 0, map * branches, branches));
    x = attended;
    Tensor y = op_norm(c, x, &w->norm3),
           gate = op_dense(c, &(Dense){{y}, .layer = &w->gate, .activation = ACTIVATION_GELU});
    y = op_dense(c, &(Dense){{y}, .layer = &w->value, .factor = gate});
    x = op_dense(c, &(Dense){{y}, .layer = &w->contract, .residual = x});
    return (Images){op_dense(c, &(Dense){{resnet_as_images(x, in)}, .layer = &w->out, .residual = in.x}),
                    in.count};
}

/* After the activation that every residual block applies to it. */
static Tensor time_embedding(Context *c, const StableUNet *w, int timestep) {
    int half = w->time1.inputs / 2;
    float *waves = NEW(float, 2 * half);
    for (int k = 0; k < half; k++) {
        double angle = timestep * pow(LONGEST_PERIOD, -k / (half - w->frequency_shift));
        waves[k + (w->cosine_first ? half : 0)] = (float)sin(angle);
        waves[k + (w->cosine_first ? 0 : half)] = (float)cos(angle);
    }
    Tensor phase = context_upload(c, view_memory(waves, TYPE_F32, 1, 1, 2 * half));
    free(waves);
    Tensor hidden = op_dense(c, &(Dense){{phase}, .layer = &w->time1, .activation = ACTIVATION_SILU});
    return op_dense(c, &(Dense){{hidden}, .layer = &w->time2, .activation = ACTIVATION_SILU});
}

static Images for_each_branch(Context *c, Images in, int branches) {
    Tensor each = view_reshaped(in.x, in.count, 1, (int)(tensor_count(in.x) / in.count));
    Tensor copies = op_copy(c, view_stretched(each, (int[]){in.count, branches, each.shape[2]}));
    return (Images){view_reshaped(copies, branches * in.x.shape[0], in.x.shape[1], in.x.shape[2]),
                    branches * in.count};
}

Images stable_unet_run(Context *c, const StableUNet *w, Images latents, int timestep,
                       const StablePrompt *prompt) {
    Scope whole = context_scope(c);
    Tensor time = time_embedding(c, w, timestep), live[2 + 2 * STABLE_MOST_UNITS + 1] = {time},
           *skips = live + 2;
    Images x = for_each_branch(c, resnet_convolve(c, &w->first, latents), prompt->branches);
    int depth = 0;
    skips[depth++] = x.x;
    for (int n = 0; n < w->unit_count; n++) {
        const Unit *unit = &w->units[n];
        if (unit->path == UNIT_UP && context_require(c, depth > 0, "skip connections"))
            x.x = op_joined(c, (Tensor[]){x.x, skips[--depth]}, 2);
        x = resnet_run(c, &unit->resnet, x, time);
        if (unit->transformer.heads)
            x = transform(c, &unit->transformer, x, prompt->key[n], prompt->value[n]);
        if (unit->path == UNIT_DOWN)
            skips[depth++] = x.x;
        if (unit->resize.outputs)
            x = (unit->path == UNIT_DOWN ? resnet_halve : resnet_double)(c, &unit->resize, x);
        if (unit->resize.outputs && unit->path == UNIT_DOWN)
            skips[depth++] = x.x;
        live[1] = x.x;
        context_keep(c, whole, live, 2 + depth);
    }
    x.x = op_group_norm(c, x.x, x.count, &w->last_norm, ACTIVATION_SILU);
    return (Images){context_result(c, whole, resnet_convolve(c, &w->last, x).x), x.count};
}

#include "networks/vae.h"

#include "tensor/ops.h"

enum { MOST_LEVELS = 8 };

/* The files of 2022 have the second names. */
static Linear either(Parameters *p, const char *name, const char *older) {
    return parameters_linear(p, parameters_has(p, older) ? older : name);
}

void vae_load(Vae *vae, Parameters *p) {
    parameters_enter(p, "%s", "");
    vae->unquantise = parameters_linear(p, "post_quant_conv");
    vae->first = parameters_linear(p, "decoder.conv_in");
    vae->last_norm = resnet_load_norm(p, "decoder.conv_norm_out", vae->like);
    vae->last = parameters_linear(p, "decoder.conv_out");
    int levels = parameters_count(p, "decoder.up_blocks.", ".resnets.0.conv1.weight", MOST_LEVELS);
    parameters_enter(p, "decoder.mid_block.attentions.0.");
    vae->attention_norm = resnet_load_norm(p, "group_norm", vae->like);
    vae->query = either(p, "to_q", "query");
    vae->key = either(p, "to_k", "key");
    vae->value = either(p, "to_v", "value");
    vae->out = either(p, "to_out.0", "proj_attn");
    for (int n = 0; n < COUNT(vae->middle); n++) {
        parameters_enter(p, "decoder.mid_block.resnets.%d.", n);
        vae->middle[n] = resnet_load(p, vae->like);
    }
    for (int level = 0; level < levels; level++) {
        parameters_enter(p, "decoder.up_blocks.%d.", level);
        int count = parameters_count(p, "resnets.", ".conv1.weight", VAE_MOST_RESNETS - vae->resnet_count);
        if (count && parameters_has(p, "upsamplers.0.conv"))
            vae->doubles[vae->resnet_count + count - 1] = parameters_linear(p, "upsamplers.0.conv");
        for (int n = 0; n < count; n++) {
            parameters_enter(p, "decoder.up_blocks.%d.resnets.%d.", level, n);
            vae->resnets[vae->resnet_count++] = resnet_load(p, vae->like);
        }
    }
}

static Images attend(Context *c, const Vae *w, Images in) {
    Tensor y = view_flat(op_group_norm(c, in.x, 1, &w->attention_norm, ACTIVATION_NONE));
    Tensor query = op_linear(c, y, &w->query), key = op_linear(c, y, &w->key);
    Tensor read = op_attention(c, query, key, op_linear(c, y, &w->value), 1, (Tensor){0});
    return (Images){op_dense(c, &(Dense){{resnet_as_images(read, in)}, .layer = &w->out, .residual = in.x}), 1};
}

Tensor vae_run(Context *c, const Vae *w, Tensor latent) {
    const Tensor no_time = {0};
    Scope scope = context_scope(c);
    Images x = {op_linear(c, op_scale(c, latent, (float)(1 / w->scaling)), &w->unquantise), 1};
    x = resnet_run(c, &w->middle[0], resnet_convolve(c, &w->first, x), no_time);
    x = resnet_run(c, &w->middle[1], attend(c, w, x), no_time);
    for (int n = 0; n < w->resnet_count; n++) {
        KEEP(c, scope, x.x);
        x = resnet_run(c, &w->resnets[n], x, no_time);
        if (w->doubles[n].outputs)
            x = resnet_double(c, &w->doubles[n], x);
    }
    x.x = op_group_norm(c, x.x, 1, &w->last_norm, ACTIVATION_SILU);
    return context_result(c, scope, resnet_convolve(c, &w->last, x).x);
}

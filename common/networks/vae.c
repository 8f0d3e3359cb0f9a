#include "networks/vae.h"

#include "tensor/ops.h"

enum { MOST_LEVELS = 8 };

/* The files of 2022 have the second names. */
static Linear either(Parameters *p, const char *name, const char *older) {
    return parameters_linear(p, parameters_has(p, older) ? older : name);
}

/* `side` is "encoder" or "decoder", and `way` is "down" or "up". */
static void load_half(VaeHalf *w, Parameters *p, GroupNorm like, const char *side, const char *way) {
    parameters_enter(p, "%s.", side);
    w->first = parameters_linear(p, "conv_in");
    w->last_norm = resnet_load_norm(p, "conv_norm_out", like);
    w->last = parameters_linear(p, "conv_out");
    parameters_enter(p, "%s.%s_blocks.", side, way);
    int levels = parameters_count(p, "", ".resnets.0.conv1.weight", MOST_LEVELS);
    parameters_enter(p, "%s.mid_block.attentions.0.", side);
    w->attention_norm = resnet_load_norm(p, "group_norm", like);
    w->query = either(p, "to_q", "query");
    w->key = either(p, "to_k", "key");
    w->value = either(p, "to_v", "value");
    w->out = either(p, "to_out.0", "proj_attn");
    for (int n = 0; n < COUNT(w->middle); n++) {
        parameters_enter(p, "%s.mid_block.resnets.%d.", side, n);
        w->middle[n] = resnet_load(p, like);
    }
    for (int level = 0; level < levels; level++) {
        parameters_enter(p, "%s.%s_blocks.%d.", side, way, level);
        int count = parameters_count(p, "resnets.", ".conv1.weight", VAE_MOST_RESNETS - w->resnet_count);
        parameters_enter(p, "%s.%s_blocks.%d.%ssamplers.0.", side, way, level, way);
        if (count && parameters_has(p, "conv"))
            w->resizes[w->resnet_count + count - 1] = parameters_linear(p, "conv");
        for (int n = 0; n < count; n++) {
            parameters_enter(p, "%s.%s_blocks.%d.resnets.%d.", side, way, level, n);
            w->resnets[w->resnet_count++] = resnet_load(p, like);
        }
    }
    parameters_enter(p, "%s", "");
}

void vae_load_encoder(Vae *vae, Parameters *p) {
    load_half(&vae->encoder, p, vae->like, "encoder", "down");
    vae->encoder.latent = parameters_linear(p, "quant_conv");
}

void vae_load_decoder(Vae *vae, Parameters *p) {
    load_half(&vae->decoder, p, vae->like, "decoder", "up");
    vae->decoder.latent = parameters_linear(p, "post_quant_conv");
}

static const Tensor NO_TIME = {};

static Images attend(Context *c, const VaeHalf *w, Images in) {
    Tensor y = view_flat(op_group_norm(c, in.x, 1, &w->attention_norm, ACTIVATION_NONE));
    Tensor query = op_linear(c, y, &w->query), key = op_linear(c, y, &w->key);
    Tensor read = op_attention(c, query, key, op_linear(c, y, &w->value), 1, (Tensor){});
    return (Images){op_dense(c, &(Dense){{resnet_as_images(read, in)}, .layer = &w->out, .residual = in.x}), 1};
}

static Images middle(Context *c, const VaeHalf *w, Images x) {
    return resnet_run(c, &w->middle[1], attend(c, w, resnet_run(c, &w->middle[0], x, NO_TIME)), NO_TIME);
}

/* The encoder pads only below and to the right, so its stride of 2 takes the odd pixels. */
static Images halve(Context *c, const Linear *conv, Images in) {
    return (Images){op_copy(c, view_chunk(op_to_patches(c, resnet_convolve(c, conv, in).x), 3, 4)), 1};
}

static Images levels(Context *c, const VaeHalf *w, Scope scope, Images x,
                     Images resize(Context *, const Linear *, Images)) {
    for (int n = 0; n < w->resnet_count; n++) {
        KEEP(c, scope, x.x);
        x = resnet_run(c, &w->resnets[n], x, NO_TIME);
        if (w->resizes[n].outputs)
            x = resize(c, &w->resizes[n], x);
    }
    return x;
}

static Tensor finish(Context *c, const VaeHalf *w, Images x) {
    x.x = op_group_norm(c, x.x, 1, &w->last_norm, ACTIVATION_SILU);
    return resnet_convolve(c, &w->last, x).x;
}

Tensor vae_encode(Context *c, const Vae *vae, Tensor image) {
    const VaeHalf *w = &vae->encoder;
    Scope scope = context_scope(c);
    Images x = levels(c, w, scope, resnet_convolve(c, &w->first, (Images){image, 1}), halve);
    Tensor distribution = op_linear(c, finish(c, w, middle(c, w, x)), &w->latent);
    return context_result(c, scope, op_scale(c, view_chunk(distribution, 0, 2), (float)vae->scaling));
}

Tensor vae_decode(Context *c, const Vae *vae, Tensor latent) {
    const VaeHalf *w = &vae->decoder;
    Scope scope = context_scope(c);
    Images x = {op_linear(c, op_scale(c, latent, (float)(1 / vae->scaling)), &w->latent), 1};
    x = levels(c, w, scope, middle(c, w, resnet_convolve(c, &w->first, x)), resnet_double);
    return context_result(c, scope, finish(c, w, x));
}

#include "networks/encoder.h"

#include "networks/tokens.h"
#include "protein/residues.h"
#include "tensor/ops.h"
#include "tensor/ops_image.h"

void encoder_load(Encoder *encoder, Parameters *p) {
    parameters_enter(p, "generator.encoder.");
    encoder->residue = parameters_table(p, "residue");
    encoder->norm = parameters_norm(p, "norm");
    encoder->outer = parameters_linear(p, "outer");
    encoder->contacts = parameters_linear(p, "contacts");
    encoder->layer_count = parameters_count(p, "convs.", ".weight", ENCODER_MOST_LAYERS);
    for (int n = 0; n < encoder->layer_count; n++) {
        encoder->layers[n].norm = parameters_norm(p, NUMBERED("norms", n));
        encoder->layers[n].conv = parameters_linear(p, NUMBERED("convs", n));
        encoder->layers[n].out = parameters_linear(p, NUMBERED("outs", n));
    }
    parameters_enter(p, "generator.encoder.templates.");
    encoder->templates = (TemplateAttention){
        .pair = parameters_linear(p, "pair"),
        .residue = parameters_linear(p, "residue"),
        .norm = parameters_norm(p, "norm"),
        .query = parameters_linear(p, "query"),
        .key_value = parameters_linear(p, "key_value"),
        .out = parameters_linear(p, "out"),
        .heads = parameters_setting(p, "template_heads", 4, WIDEST_LAYER),
    };
}

static Tensor singles(Context *c, const Encoder *w, const char *sequence, Tensor language) {
    Scope scope = context_scope(c);
    Tensor x = op_add(c, op_gather(c, w->residue, tokens_of(c, sequence, RESIDUE_LETTERS)), language);
    for (const EncoderLayer *layer = w->layers; layer < w->layers + w->layer_count; layer++)
        x = op_dense(c, &(Dense){{x},
                                 &layer->norm,
                                 &layer->conv,
                                 .activation = ACTIVATION_SILU,
                                 .then = &layer->out,
                                 .residual = x});
    return context_result(c, scope, op_norm(c, x, &w->norm));
}

static Tensor pairs(Context *c, const Encoder *w, Tensor single, const Evidence *evidence) {
    Scope scope = context_scope(c);
    Tensor outer = op_linear(c, single, &w->outer), rows = view_transposed(outer);
    Tensor hints = op_contact_hints(c, single.shape[1], evidence->contacts, evidence->language.contacts);
    Tensor sum = op_dense(
        c, &(Dense){{hints},
                    .layer = &w->contacts,
                    .add = {view_chunk(rows, 0, 4), view_chunk(outer, 1, 4), evidence->language.pair}});
    Tensor pair = op_blend(
        c, &(Blend){.terms = {{view_chunk(rows, 2, 4), 1}}, .gate = view_chunk(outer, 3, 4), .residual = sum});
    return context_result(c, scope, pair);
}

/* Each pair attends over the templates and a null slot, one template at a time. */
static Tensor with_templates(Context *c, const TemplateAttention *w, Tensor pair, const Evidence *evidence) {
    Scope whole = context_scope(c);
    Tensor query = op_dense(c, &(Dense){{pair}, &w->norm, .layer = &w->query}), state = {};
    Scope scope = context_scope(c);
    for (int n = 0; n < evidence->templates.shape[0]; n++) {
        Tensor match = view_slice(evidence->match, 0, n, 1), ends = op_linear(c, match, &w->residue);
        Tensor image = op_template_image(c, view_slice(evidence->templates, 0, n, 1));
        Tensor key_value =
            op_dense(c, &(Dense){{image},
                                 .layer = &w->pair,
                                 .add = {view_transposed(view_chunk(ends, 0, 2)), view_chunk(ends, 1, 2)},
                                 .activation = ACTIVATION_SILU,
                                 .then = &w->key_value});
        state = context_result(c, scope, op_attend_template(c, state, query, key_value, match, w->heads));
    }
    Tensor read = view_slice(state, 2, 0, query.shape[2]);
    return context_result(c, whole, op_dense(c, &(Dense){{read}, .layer = &w->out, .residual = pair}));
}

Embedding encoder_run(Context *c, const Encoder *encoder, const char *sequence, const Evidence *evidence) {
    Tensor single = singles(c, encoder, sequence, evidence->language.single);
    Scope scope = context_scope(c);
    Tensor pair = pairs(c, encoder, single, evidence);
    if (tensor_given(evidence->templates))
        pair = with_templates(c, &encoder->templates, pair, evidence);
    return (Embedding){single, context_result(c, scope, pair)};
}

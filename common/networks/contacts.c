#include "networks/contacts.h"

#include "tensor/ops.h"

static const float SQUASH = 3, PROFILE_GAIN = 4;
static const float USUAL_LOG_ODDS = -3; /* of a contact, with nothing known */

static ContactConvolution load_convolution(Parameters *p, const char *name) {
    parameters_enter(p, "contacts.%s.", name);
    return (ContactConvolution){parameters_norm(p, "norm"), parameters_linear(p, "conv"),
                                parameters_linear(p, "out")};
}

void contacts_load(ContactNetwork *w, Parameters *p) {
    parameters_enter(p, "contacts.");
    *w = (ContactNetwork){
        .columns = parameters_linear(p, "columns"),
        .ends = parameters_linear(p, "ends"),
        .pairs = parameters_linear(p, "pairs"),
        .shrink = parameters_linear(p, "shrink"),
        .grow = parameters_linear(p, "grow"),
        .head = parameters_linear(p, "head"),
        .offset = parameters_table(p, "offset"),
        .trust = parameters_table(p, "trust"),
        .norm = parameters_norm(p, "norm"),
        .block_count = parameters_count(p, "low.", ".conv.weight", CONTACTS_MOST_BLOCKS),
    };
    w->down = load_convolution(p, "down");
    w->up = load_convolution(p, "up");
    for (int n = 0; n < w->block_count; n++) {
        w->low[n] = load_convolution(p, NUMBERED("low", n));
        parameters_enter(p, "contacts.triangles.%d.", n);
        w->triangles[n] = (ContactTriangles){parameters_norm(p, "norm"), parameters_norm(p, "sum_norm"),
                                             parameters_linear(p, "edges"), parameters_linear(p, "out")};
    }
    parameters_enter(p, "hints.");
    w->hints.single = parameters_linear(p, "single");
    w->hints.gauge = parameters_linear(p, "gauge");
    w->hints.contacts = parameters_linear(p, "contacts");
    w->hints.hidden = parameters_linear(p, "hidden");
    w->hints.pair = parameters_linear(p, "pair");
}

/* Scores have long tails. This is x near 0, and stays within 2 SQUASH. */
static Tensor squashed(Context *c, Tensor x) {
    Tensor y = op_blend(c, &(Blend){.terms = {{x, 1 / SQUASH}}, .activation = ACTIVATION_SIGMOID});
    return op_blend(c, &(Blend){.terms = {{y, 4 * SQUASH}}, .constant = -2 * SQUASH, .into = y});
}

static Tensor stem(Context *c, const ContactNetwork *w, Tensor pairs, Tensor profile) {
    Scope scope = context_scope(c);
    Tensor both[] = {profile, op_blend(c, &(Blend){.terms = {{profile, 1}}, .activation = ACTIVATION_SQRT})};
    Tensor columns = op_scale(c, op_joined(c, both, COUNT(both)), PROFILE_GAIN);
    columns = op_dense(c, &(Dense){{columns}, .layer = &w->columns, .activation = ACTIVATION_SILU});
    Tensor ends = op_linear(c, columns, &w->ends), rows = view_transposed(ends);
    Tensor x = op_dense(c, &(Dense){{pairs},
                                    .layer = &w->pairs,
                                    .add = {view_chunk(rows, 0, 4), view_chunk(ends, 1, 4),
                                            op_by_offset(c, w->offset, pairs.shape[0])}});
    Blend product = {.terms = {{view_chunk(rows, 2, 4), 1}}, .gate = view_chunk(ends, 3, 4), .residual = x};
    return context_result(c, scope, op_blend(c, &product));
}

static Tensor convolve(Context *c, const ContactConvolution *w, Tensor x) {
    return op_dense(
        c, &(Dense){{x}, &w->norm, &w->conv, .activation = ACTIVATION_SILU, .then = &w->out, .residual = x});
}

static Tensor triangle_update(Context *c, const ContactTriangles *w, Tensor x) {
    Tensor edges =
        op_dense(c, &(Dense){{x}, &w->norm, &w->edges, .activation = ACTIVATION_GLU, .planar = true});
    Tensor sums =
        op_product(c, view_planes(view_chunk(edges, 0, 2)), view_swapped(view_planes(view_chunk(edges, 1, 2))));
    return op_dense(c, &(Dense){{view_permuted(sums, 1, 2, 0)}, &w->sum_norm, &w->out, .residual = x});
}

static Tensor trunk(Context *c, const ContactNetwork *w, Tensor pairs, Tensor profile) {
    Scope whole = context_scope(c);
    Tensor x = context_result(c, whole, convolve(c, &w->down, stem(c, w, pairs, profile)));
    Scope scope = context_scope(c);
    Tensor y = context_result(c, scope, op_linear(c, op_to_patches(c, x), &w->shrink));
    for (int n = 0; n < w->block_count; n++)
        y = context_result(c, scope, convolve(c, &w->low[n], triangle_update(c, &w->triangles[n], y)));
    x = context_result(c, whole, op_from_patches(c, op_linear(c, y, &w->grow), x));
    x = context_result(c, whole, convolve(c, &w->up, x));
    return context_result(c, whole, op_norm(c, x, &w->norm));
}

/* The profile less the query, which stands in for the gaps. */
static Tensor changes(Context *c, const Family *family) {
    Tensor filled = op_sums(c, family->profile);
    return op_blend(c, &(Blend){.terms = {{family->query, -1}}, .gate = filled, .residual = family->profile});
}

static Tensor pair_hints(Context *c, const ContactNetwork *w, Tensor x, Tensor logit, Tensor pairs) {
    Tensor chance =
        op_dense(c, &(Dense){{logit, pairs}, .layer = &w->hints.gauge, .activation = ACTIVATION_SIGMOID});
    Tensor roots = op_blend(c, &(Blend){.terms = {{chance, 1}}, .activation = ACTIVATION_SQRT});
    Tensor plain = op_dense(c, &(Dense){{chance, roots}, .layer = &w->hints.contacts});
    return op_dense(c, &(Dense){{x, pairs},
                                .layer = &w->hints.hidden,
                                .activation = ACTIVATION_SILU,
                                .then = &w->hints.pair,
                                .residual = plain});
}

Contacts contacts_run(Context *c, const ContactNetwork *w, const Family *family) {
    Tensor pairs = squashed(c, family->covariation), x = trunk(c, w, pairs, family->profile);
    Tensor logit = op_symmetrised(c, op_linear(c, x, &w->head)), trust = op_by_offset(c, w->trust, x.shape[0]);
    return (Contacts){
        .probabilities =
            view_planes(op_blend(c, &(Blend){.terms = {{logit, 1}}, .activation = ACTIVATION_SIGMOID})),
        .odds = view_planes(
            op_blend(c, &(Blend){.terms = {{logit, 1}}, .constant = -USUAL_LOG_ODDS, .gate = trust})),
        .single = op_linear(c, changes(c, family), &w->hints.single),
        .pair = pair_hints(c, w, x, logit, pairs),
    };
}

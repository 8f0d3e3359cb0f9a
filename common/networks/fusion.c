#include "networks/fusion.h"

#include "tensor/ops.h"

enum { SHARE_SINGLE, SHARE_PAIR, SHARE_CONTACTS, SHARES };

void fusion_load(Fusion *w, Parameters *p) {
    parameters_enter(p, "fusion.");
    *w = (Fusion){
        .distant = parameters_table(p, "distant"),
        .shares = parameters_linear(p, "shares"),
        .single = parameters_linear(p, "single"),
        .hidden = parameters_linear(p, "hidden"),
        .pair = parameters_linear(p, "pair"),
    };
}

/* [1, 1, 1]: the root of the distant contacts' squared probabilities, for each residue. */
static Tensor sureness(Context *c, const Fusion *w, Tensor contacts) {
    int length = contacts.shape[1];
    Tensor distant = op_times(c, contacts, view_planes(op_by_offset(c, w->distant, length)));
    Tensor sum = op_sums(c, view_swapped(op_squares(c, distant)));
    return op_blend(c, &(Blend){.terms = {{sum, 1 / (float)length}}, .activation = ACTIVATION_SQRT});
}

static Tensor mixed(Context *c, Tensor own, Tensor other, Tensor share) {
    return op_blend(c, &(Blend){.terms = {{other, 1}, {own, -1}}, .gate = share, .residual = own});
}

Language fusion_run(Context *c, const Fusion *w, Language own, Contacts family) {
    Scope scope = context_scope(c);
    Tensor shares = op_dense(c, &(Dense){{sureness(c, w, own.contacts), sureness(c, w, family.probabilities)},
                                         .layer = &w->shares,
                                         .activation = ACTIVATION_SIGMOID});
    Tensor opinions[] = {view_pixels(own.odds), view_pixels(own.contacts), view_pixels(family.odds),
                         view_pixels(family.probabilities)};
    Tensor single = mixed(c, own.single, family.single, view_chunk(shares, SHARE_SINGLE, SHARES));
    Tensor pair = mixed(c, own.pair, family.pair, view_chunk(shares, SHARE_PAIR, SHARES));
    Language both = {.single = op_dense(c, &(Dense){{family.single}, .layer = &w->single, .residual = single})};
    both.pair = op_dense(c, &(Dense){{own.pair, family.pair, op_joined(c, opinions, COUNT(opinions))},
                                     .layer = &w->hidden,
                                     .activation = ACTIVATION_SILU,
                                     .then = &w->pair,
                                     .residual = pair});
    both.contacts = op_blend(c, &(Blend){.terms = {{own.odds, 1}, {family.odds, 1}},
                                         .activation = ACTIVATION_SIGMOID,
                                         .gate = view_chunk(shares, SHARE_CONTACTS, SHARES)});
    KEEP(c, scope, both.single, both.pair, both.contacts);
    return both;
}

#include "training/optimiser.h"

#include <math.h>

#include "base/text.h"
#include "protein/residues.h"
#include "tensor/ops.h"
#include "tensor/ops_loss.h"

enum { NARROWEST_MATRIX = 16, ORTHOGONAL_ROUNDS = 5 };

static const struct {
    float keep[2], decay;
} RECIPES[] = {[METHOD_MUON] = {{0.95f, 0.99f}, 0.05f}, [METHOD_ADAMW] = {{0.9f, 0.999f}, 0.01f}};

bool optimiser_create(Optimiser *o, const Plan *plan, Error *error) {
    const Variables *v = &plan->variables;
    *o = (Optimiser){.plan = plan};
    for (int k = 0; k < COUNT(o->moments); k++) {
        if (!(o->moments[k] = variables_new_block(v, error)))
            return false;
        for (int n = 0; n < v->arrays.count; n++)
            if (plan->rules[n].method != METHOD_DERIVED)
                variables_upload(v, &v->arrays.arrays[n], o->moments[k], nullptr);
    }
    return true;
}

void optimiser_destroy(Optimiser *o) {
    for (int k = 0; k < COUNT(o->moments) && o->plan; k++)
        variables_release_block(&o->plan->variables, o->moments[k]);
}

static Tensor total_squares(Context *c, Tensor x) {
    return op_sums(c, view_swapped(op_squares(c, x)));
}

/* Brings the singular values near 1, by Newton and Schulz's iteration with Muon's coefficients. */
static Tensor orthogonalised(Context *c, Tensor x) {
    bool tall = x.shape[1] > x.shape[2];
    Tensor size = op_blend(c, &(Blend){.terms = {{total_squares(c, x), 1}}, .activation = ACTIVATION_SQRT});
    Scope scope = context_scope(c);
    x = op_blend(c, &(Blend){.terms = {{size, 1}},
                             .constant = 1e-7f,
                             .activation = ACTIVATION_RECIPROCAL,
                             .gate = tall ? view_swapped(x) : x});
    for (int round = 0; round < ORTHOGONAL_ROUNDS; round++) {
        Tensor gram = op_product(c, x, view_swapped(x));
        Tensor factor =
            op_matmul(c, (Matmul){gram, gram, op_scale(c, gram, -4.775f), 2.0315f, .accumulate = true});
        x = context_result(c, scope,
                           op_matmul(c, (Matmul){factor, x, op_scale(c, x, 3.4445f), 1, .accumulate = true}));
    }
    return tall ? view_swapped(x) : x;
}

static bool is_matrix(const Array *variable, Tensor values) {
    bool table = text_ends(variable->name, "atom.weight") ||
                 (text_ends(variable->name, "residue.weight") && variable->shape[0] == RESIDUE_KINDS);
    return !table && MIN(values.shape[1], values.shape[2]) >= NARROWEST_MATRIX;
}

static void update(Context *c, const Optimiser *o, int index, Tensor squares, double share) {
    const Variables *v = &o->plan->variables;
    const Array *variable = &v->arrays.arrays[index];
    Rule rule = o->plan->rules[index];
    Tensor values = variables_part(v, variable, v->values);
    Moments moments = {variables_part(v, variable, o->moments[0]), variables_part(v, variable, o->moments[1]),
                       .nesterov = rule.method == METHOD_MUON && is_matrix(variable, values)};
    for (int k = 0; k < 2; k++) {
        moments.keep[k] = RECIPES[rule.method].keep[k];
        moments.correction[k] = (float)(1 / (1 - pow(moments.keep[k], o->steps + 1)));
    }
    Tensor change = op_moments(c, variables_part(v, variable, v->gradients), squares, moments);
    double rate = share * rule.rate, size = 1;
    if (moments.nesterov) { /* to the size of Adam's steps */
        change = orthogonalised(c, change);
        size = 0.2 * sqrt(MAX(values.shape[1], values.shape[2]));
    }
    double decay = moments.nesterov || rule.method == METHOD_ADAMW ? RECIPES[rule.method].decay : 0;
    op_blend(c, &(Blend){.terms = {{values, (float)(1 - rate * decay)}, {change, (float)(-rate * size)}},
                         .into = values});
}

void optimiser_step(Context *c, const Optimiser *o, double share) {
    const Variables *v = &o->plan->variables;
    Tensor squares = op_zeros(c, 1, PLAN_GROUPS, 1);
    for (int pass = 0; pass < 2; pass++)
        for (int k = 0; k < v->arrays.count; k++) {
            if (o->plan->rules[k].method == METHOD_DERIVED)
                continue;
            Scope scope = context_scope(c);
            Tensor own = view_slice(squares, 1, o->plan->rules[k].group, 1);
            if (pass == 0)
                op_blend(
                    c,
                    &(Blend){
                        .terms = {{total_squares(c, variables_part(v, &v->arrays.arrays[k], v->gradients)), 1}},
                        .residual = own,
                        .into = own});
            else
                update(c, o, k, own, share);
            context_keep(c, scope, nullptr, 0);
        }
}

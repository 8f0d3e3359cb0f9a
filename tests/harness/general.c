/* Cases for the operations of ops.h that are not products. Widths are odd where a network allows it. */
#include "trial.h"

static void blend_stretched(Trial *t) {
    int n = t->length;
    Tensor pair = trial_normal(t, n, n, 37), row = trial_normal(t, 1, n, 37), scalar = trial_normal(t, n, 1, 1);
    Tensor table = trial_normal(t, 1, 9, 37);
    TIMED(t) {
        Blend blend = {{{pair, 0.5f},
                        {view_transposed(pair), -2},
                        {row, 1},
                        {scalar, 3},
                        {op_by_offset(t->c, table, n), 1}},
                       .constant = 0.25f,
                       .activation = ACTIVATION_SILU,
                       .gate = view_transposed(row),
                       .residual = pair};
        trial_result(t, op_blend(t->c, &blend));
    }
}

static void blend_planar_glu(Trial *t) {
    int n = t->length;
    Tensor x = trial_planar(t, n, n + 1, 38), bias = trial_normal(t, 1, 1, 38);
    TIMED(t) {
        Blend blend = {
            {{x, 1}, {bias, 1}}, .activation = ACTIVATION_GLU, .into = context_new_planar(t->c, n, n + 1, 19)};
        trial_result(t, op_blend(t->c, &blend));
    }
}

/* Far enough out that a careless exponential would overflow. */
static void activations(Trial *t) {
    Tensor x = trial_normal(t, t->length, t->length, 19);
    Tensor positive =
        op_blend(t->c, &(Blend){{{x, 1}}, .gate = x, .residual = op_scale(t->c, op_squares(t->c, x), 0.1f)});
    TIMED(t) {
        for (Activation a = ACTIVATION_SILU; a < ACTIVATION_GLU; a++) {
            bool needs_positive = a == ACTIVATION_SQRT || a == ACTIVATION_RECIPROCAL;
            trial_result(t, op_blend(t->c, &(Blend){{{needs_positive ? positive : x, 1}}, .activation = a}));
            trial_result(t, op_blend(t->c, &(Blend){{{needs_positive ? positive : x, 100}}, .activation = a}));
        }
    }
}

static void mild_activations(Trial *t) {
    Tensor x = trial_normal(t, 2, t->length, 19),
           positive = op_blend(t->c, &(Blend){{{x, 0.2f}}, .constant = 1});
    TIMED(t) {
        for (Activation a = ACTIVATION_NONE; a < ACTIVATION_GLU; a++) {
            Tensor in = a == ACTIVATION_SQRT || a == ACTIVATION_RECIPROCAL ? positive : x;
            trial_result(t, op_blend(t->c, &(Blend){{{in, 1.5f}}, .activation = a, .gate = x}));
        }
    }
}

static void norm(Trial *t) {
    Tensor x = op_blend(t->c, &(Blend){{{trial_normal(t, t->length, t->length, 67), 1}}, .constant = 5});
    Norm weights = trial_norm(t, 67);
    TIMED(t) {
        trial_result(t, op_norm(t->c, x, &weights));
    }
}

static void norm_planar(Trial *t) {
    Tensor x = trial_planar(t, t->length, t->length + 2, 33);
    Norm weights = trial_norm(t, 33);
    TIMED(t) {
        trial_result(t, op_norm(t->c, x, &weights));
    }
}

static void group_norm(Trial *t) {
    Tensor x =
        op_blend(t->c, &(Blend){{{trial_normal(t, 3 * t->length, t->length + 1, 5 * 37), 1}}, .constant = 20});
    GroupNorm weights = {trial_norm(t, 5 * 37), 5, 1e-6f};
    TIMED(t) {
        trial_result(
            t, op_resampled(t->c, op_group_norm(t->c, x, 3, &weights, ACTIVATION_SILU), 3, 7, 2 * t->length));
    }
}

static void softmax(Trial *t) {
    Tensor x = op_scale(t->c, trial_normal(t, 4, t->length, t->length), 30);
    TIMED(t) {
        trial_result(t, op_softmax(t->c, x));
    }
}

static void sums(Trial *t) {
    Tensor x = trial_normal(t, 3, t->length, 71);
    TIMED(t) {
        trial_result(t, op_sums(t->c, view_swapped(x)));
        trial_result(t, op_unit(t->c, x));
    }
}

static void gather(Trial *t) {
    int n = t->length;
    Tensor tables = trial_normal(t, n, n, 35), indices = trial_integers(t, TYPE_I32, n, 7, 3, -1, n);
    TIMED(t) {
        trial_result(t, op_gather(t->c, tables, indices));
        trial_result(t, op_gather(t->c, view_slice(tables, 0, 1, 1), indices));
    }
}

static void rotary(Trial *t) {
    Tensor x = trial_normal(t, 1, t->length, 5 * 70), turns = trial_constant(t, 1, t->length, 70);
    TIMED(t) {
        trial_result(t, op_rotary(t->c, op_copy(t->c, x), turns));
    }
}

static void patches(Trial *t) {
    Tensor x = trial_normal(t, t->length, t->length + 1, 41);
    TIMED(t) {
        Tensor halved = op_to_patches(t->c, x);
        trial_result(t, halved);
        trial_result(t, op_from_patches(t->c, halved, op_copy(t->c, x)));
    }
}

static void noise(Trial *t) {
    TIMED(t) {
        trial_result(t, op_noise(t->c, t->length, t->length, 16, 7, 0.5f));
    }
}

const Case GENERAL_CASES[] = {
    {"blend", blend_stretched, EXACT, SMOOTH},
    {"blend-planar-glu", blend_planar_glu, EXACT, SMOOTH},
    {"activations", activations, EXACT, NO_GRADIENT},
    {"mild-activations", mild_activations, EXACT, SMOOTH},
    {"norm", norm, EXACT, SMOOTH},
    {"norm-planar", norm_planar, EXACT, SMOOTH},
    {"group-norm", group_norm, EXACT, SMOOTH},
    {"softmax", softmax, EXACT, SMOOTH},
    {"sums", sums, EXACT, SMOOTH},
    {"gather", gather, EXACT, SMOOTH},
    {"rotary", rotary, EXACT, SMOOTH},
    {"patches", patches, EXACT, SMOOTH},
    {"noise", noise, EXACT, NO_GRADIENT},
    {},
};

/* Cases for the losses, and for what else only training uses. */
#include "protein/bins.h"
#include "tensor/ops_loss.h"

#include "trial.h"

/* Classes and weights, some of them zero. */
static Tensor classes(Trial *t, int rows, int columns, int count) {
    Tensor targets = context_new(t->c, TYPE_F32, rows, columns, 2);
    for (int k = 0; k < rows * columns; k++) {
        float target[2] = {floorf(trial_uniform(t) * (float)count), k % 5 ? trial_uniform(t) : 0};
        if (context_is_live(t->c))
            t->c->backend->upload(t->c->backend, (float *)targets.data + 2 * k, target, sizeof target);
    }
    return targets;
}

static void row_losses(Trial *t) {
    int n = t->length;
    Tensor logits = trial_normal(t, 3, n, 50), outputs = trial_normal(t, n, n, 3),
           x = trial_normal(t, 1, n, 21);
    Tensor labels = classes(t, 3, n, 37), targets = trial_constant(t, n, n, 4),
           wanted = trial_constant(t, 1, n, 21);
    TIMED(t) {
        Tensor total = op_zeros(t->c, 1, 1, 1);
        op_cross_entropy(t->c, view_slice(logits, 2, 5, 37), labels, 0.7f, total);
        op_trace_loss(t->c, op_scale(t->c, outputs, 0.3f), op_scale(t->c, targets, 0.1f), total);
        op_choice_loss(t->c, op_scale(t->c, x, 3), 0.2f, total);
        op_squared_error(t->c, x, wanted, 0.1f, total);
        trial_loss(t, total);
    }
}

static void frame_losses(Trial *t) {
    int n = t->length;
    Frames frames = {trial_normal(t, 1, n, 9), op_scale(t->c, trial_normal(t, 1, n, 3), 2)};
    Tensor truth = op_blend(t->c, &(Blend){{{trial_constant(t, 1, n, TRUTH_VALUES), 1}}, .constant = 0.8f});
    TIMED(t) {
        Tensor total = op_zeros(t->c, 1, 1, 1);
        op_aligned_error(t->c, frames, truth, 0.3f / (float)n, 0.1f, total);
        op_peptide_loss(t->c, frames, 0.2f, total);
        trial_loss(t, total);
    }
}

static void lddt(Trial *t) {
    Tensor truth = op_blend(t->c, &(Blend){{{trial_normal(t, 1, t->length, TRUTH_VALUES), 6}}, .constant = 6});
    Tensor points = op_add(t->c, view_slice(truth, 2, FRAME_POINT, 3), trial_normal(t, 1, t->length, 3));
    TIMED(t) {
        Tensor total = op_zeros(t->c, 1, 1, 1);
        trial_result(t, op_lddt(t->c, points, truth, 0.5f, total));
        trial_result(t, total);
    }
}

static void optimiser_moments(Trial *t) {
    Tensor x = trial_normal(t, 1, t->length, 37);
    TIMED(t) {
        for (int nesterov = 0; nesterov < 2; nesterov++) {
            Moments moments = {
                trial_normal(t, 1, t->length, 37), op_times(t->c, x, x), {0.9f, 0.99f}, {2, 3}, nesterov};
            trial_result(t, op_moments(t->c, x, view_slice(op_squares(t->c, x), 1, 0, 1), moments));
            trial_result(t, moments.second);
        }
    }
}

static void sources(Trial *t) {
    TIMED(t) {
        trial_result(t, op_logistic_noise(t->c, 2, t->length, 16, 7));
        trial_result(t, op_from_bytes(t->c, trial_integers(t, TYPE_U8, 2, t->length, 19, 0, UINT8_MAX), 0.5f));
    }
}

static void symmetric_window(Trial *t) {
    Tensor x = trial_normal(t, t->length, t->length, 18);
    Linear conv = trial_symmetric_window(t, 20, 18);
    TIMED(t) {
        trial_result(t, op_linear(t->c, x, &conv));
    }
}

const Case TRAINING_CASES[] = {
    {"row-losses", row_losses, EXACT, SMOOTH},
    {"frame-losses", frame_losses, EXACT, SMOOTH},
    {"lddt", lddt, EXACT, NO_GRADIENT},
    {"moments", optimiser_moments, EXACT, NO_GRADIENT},
    {"logistic-noise-and-bytes", sources, EXACT, NO_GRADIENT},
    {"symmetric-window", symmetric_window, ROUNDED, SMOOTH},
    {},
};

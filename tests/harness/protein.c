/* Cases for the operations of ops_image.h and ops_graph.h. */
#include <stdlib.h>

#include "base/memory.h"
#include "tensor/ops_graph.h"
#include "tensor/ops_image.h"
#include "trial.h"

/* A coil of a coil, shaken a little: compact, and with three different extents. For free(). */
static Vec3 *coil(Trial *t, int count) {
    Vec3 *points = NEW(Vec3, count);
    for (int i = 0; i < count; i++) {
        float fast = 1.7f * (float)i, slow = 0.16f * (float)i, radius = 9 + 2.3f * cosf(fast);
        points[i] = vec3(1.3f * radius * cosf(slow), radius * sinf(slow),
                         2.3f * sinf(fast) + 0.2f * (float)i + trial_uniform(t));
    }
    return points;
}

static Tensor coil_tensor(Trial *t, int atoms) {
    Vec3 *points = coil(t, atoms * t->length);
    Tensor x = context_upload(t->c, view_memory(points, TYPE_F32, 1, t->length, 3 * atoms));
    free(points);
    return x;
}

static void contact_hints(Trial *t) {
    Tensor given = op_scale(t->c, trial_constant(t, 1, t->length, t->length), 3);
    Blend chances = {{{trial_normal(t, 1, t->length, t->length), 1}}, .activation = ACTIVATION_SIGMOID};
    Tensor predicted = op_blend(t->c, &chances);
    TIMED(t) {
        trial_result(t, op_contact_hints(t->c, t->length, given, predicted));
    }
}

static void template_image(Trial *t) {
    Tensor backbone = coil_tensor(t, 3);
    TIMED(t) {
        trial_result(t, op_template_image(t->c, backbone));
    }
}

static void attend_template(Trial *t) {
    int n = t->length;
    Tensor query = trial_normal(t, n, n, 32), key_value = trial_normal(t, n, n, 64),
           match = trial_constant(t, 2, n, 4);
    TIMED(t) {
        Tensor state = op_attend_template(t->c, (Tensor){}, query, key_value, view_slice(match, 0, 0, 1), 4);
        trial_result(t, op_attend_template(t->c, state, query, view_transposed(key_value),
                                           view_slice(match, 0, 1, 1), 4));
    }
}

static Tensor logits(Trial *t) {
    return op_scale(t->c, trial_normal(t, t->length, t->length, PAIR_LOGITS), 4);
}

static void expected_image(Trial *t) {
    Tensor x = logits(t);
    TIMED(t) {
        trial_result(t, op_expected_image(t->c, x));
    }
}

static void planes(Trial *t) {
    Tensor x = logits(t);
    TIMED(t) {
        Planes made = op_planes(t->c, x);
        for (Plane plane = 0; plane < PLANES; plane++)
            trial_result(t, made.plane[plane]);
    }
}

static Planes any_planes(Trial *t) {
    Planes given;
    for (Plane plane = 0; plane < PLANES; plane++)
        given.plane[plane] = trial_integers(t, TYPE_U8, 1, t->length, t->length, 0,
                                            plane == PLANE_SHARPNESS ? MOST_SHARPNESS : BIN_FAR);
    return given;
}

static void widen_planes(Trial *t) {
    Planes own = any_planes(t), other = any_planes(t);
    TIMED(t) {
        op_widen_planes(t->c, &own, &other);
        for (Plane plane = MAPS; plane < PLANES; plane++)
            trial_result(t, own.plane[plane]);
    }
}

/* The logits are mild, so that rounding cannot carry a quantile across a run of empty bins. */
static void pair_summary(Trial *t) {
    int n = t->length;
    Tensor x = op_scale(t->c, trial_normal(t, n, n, PAIR_LOGITS + TRACE_OUTPUTS), 1.5f);
    Tensor low = trial_integers(t, TYPE_U8, 1, n, n, 0, 2),
           high = trial_integers(t, TYPE_U8, 1, n, n, BIN_FAR - 2, BIN_FAR);
    TIMED(t) {
        trial_result(t, op_pair_summary(t->c, x, low, high));
    }
}

static void edge_inputs(Trial *t) {
    Planes given = any_planes(t);
    TIMED(t) {
        EdgeInputs inputs = op_edge_inputs(t->c, &given);
        trial_result(t, inputs.symmetric);
        trial_result(t, inputs.directed);
        trial_result(t, inputs.absent);
    }
}

static void frames(Trial *t) {
    Tensor points = coil_tensor(t, 1), moves = trial_normal(t, 1, t->length, 6),
           pulls = trial_normal(t, 1, t->length, 3);
    TIMED(t) {
        Tensor neighbours = op_neighbours(t->c, points, 32);
        Frames moved = op_move_frames(t->c, op_trace_frames(t->c, points), moves, pulls);
        RelativeFrames relative = op_relative_frames(t->c, moved, neighbours);
        trial_result(t, neighbours);
        trial_result(t, relative.seen);
        trial_result(t, relative.directions);
    }
}

static void moving_frames(Trial *t) {
    int n = t->length;
    Frames start = {trial_normal(t, 1, n, 9), op_add(t->c, coil_tensor(t, 1), trial_normal(t, 1, n, 3))};
    Tensor moves = trial_normal(t, 1, n, 6), pulls = trial_normal(t, 1, n, 3);
    Tensor neighbours = op_neighbours(t->c, coil_tensor(t, 1), 5);
    TIMED(t) {
        Frames moved = op_move_frames(t->c, start, moves, pulls);
        RelativeFrames relative = op_relative_frames(t->c, moved, neighbours);
        trial_result(t, relative.seen);
        trial_result(t, relative.directions);
    }
}

static void realize(Trial *t) {
    int n = t->length;
    Vec3 *points = coil(t, n), *raw = NEW(Vec3, (size_t)n * n);
    for (int k = 0; k < n * n; k++)
        raw[k] =
            vec3(logf(vec3_distance(points[k / n], points[k % n]) / 12), -trial_uniform(t), trial_uniform(t));
    Tensor predictions = context_upload(t->c, view_memory(raw, TYPE_F32, n, n, 3));
    free(raw);
    free(points);
    TIMED(t) {
        trial_result(t, op_realize(t->c, predictions));
    }
}

const Case PROTEIN_CASES[] = {
    {"contact-hints", contact_hints, EXACT, SMOOTH},
    {"template-image", template_image, EXACT, NO_GRADIENT},
    {"attend-template", attend_template, EXACT, SMOOTH},
    {"expected-image", expected_image, EXACT, NO_GRADIENT},
    {"planes", planes, EXACT, NO_GRADIENT},
    {"widen-planes", widen_planes, EXACT, NO_GRADIENT},
    {"pair-summary", pair_summary, EXACT, NO_GRADIENT},
    {"edge-inputs", edge_inputs, EXACT, NO_GRADIENT},
    {"frames", frames, EXACT, NO_GRADIENT},
    {"moving-frames", moving_frames, EXACT, SMOOTH},
    {"realize", realize, EXACT, NO_GRADIENT},
    {},
};

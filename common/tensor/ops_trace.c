/* op_realize. Shortest paths fill in the far pairs, classical scaling embeds the distances in three dimensions,
 * stress majorisation refines the embedding, and the handedness chooses between it and its mirror image. All
 * of it is in single precision, whatever the products use. */
#include <stdlib.h>

#include "base/memory.h"
#include "tensor/elements/trace.h"
#include "tensor/ops.h"
#include "tensor/ops_graph.h"

enum { SUBSPACE_ROUNDS = 10, POWERS_PER_ROUND = 4, STRESS_ROUNDS = 30 };

static const float SPECTRUM_SHIFT = 0.1f; /* keeps a negative eigenvalue from winning the iteration */

static Tensor new_matrix(Context *c, int length) {
    return context_new(c, TYPE_F32, 1, length, length);
}

static Tensor new_points(Context *c, int length) {
    return context_new(c, TYPE_F32, 1, 3, length);
}

static Tensor run(Context *c, Operation operation, TraceItems items, int rows, int columns) {
    context_run(c, operation, &items, rows, columns);
    return items.out;
}

static Tensor transformed(Context *c, Tensor matrix, float shift, Tensor points) {
    int length = points.shape[2];
    TraceItems items = {.out = new_points(c, length), .matrix = matrix, .points = points, .shift = shift};
    return run(c, OPERATION_transform_points, items, length, 3);
}

static Tensor total(Context *c, Tensor row_sums) {
    return op_sums(c, view_swapped(row_sums));
}

/* The double-centred matrix of squared distances. */
static Tensor gram_matrix(Context *c, Tensor targets) {
    int length = targets.shape[1];
    for (int pivot = 0; pivot < length; pivot++)
        run(c, OPERATION_shorten_paths, (TraceItems){.targets = targets, .pivot = pivot}, length, 1);
    Tensor squared = run(c, OPERATION_squared_distances,
                         (TraceItems){.out = new_matrix(c, length), .targets = targets}, length, length);
    Tensor sums = op_sums(c, squared), all = total(c, sums);
    float half = 0.5f / (float)length;
    return op_blend(
        c,
        &(Blend){
            .terms = {{squared, -0.5f}, {sums, half}, {view_swapped(sums), half}, {all, -half / (float)length}},
            .into = squared});
}

/* The three slowest waves along the chain. */
static Tensor first_axes(Context *c, int length) {
    float *waves = NEW(float, 3 * length);
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < length; i++)
            waves[axis * length + i] = cosf(((float)i + 0.5f) / (float)length * PI * (float)(axis + 1));
    Tensor axes = context_upload(c, view_memory(waves, TYPE_F32, 1, 3, length));
    free(waves);
    return axes;
}

static Tensor classical_scaling(Context *c, Tensor targets) {
    int length = targets.shape[1];
    Scope whole = context_scope(c);
    Tensor gram = gram_matrix(c, targets);
    Tensor size =
        op_blend(c, &(Blend){.terms = {{total(c, op_squares(c, gram)), 1}}, .activation = ACTIVATION_SQRT});
    Tensor unit =
        op_blend(c, &(Blend){.terms = {{size, 1}}, .activation = ACTIVATION_RECIPROCAL, .gate = gram});
    Scope scope = context_scope(c);
    Tensor x = first_axes(c, length);
    for (int round = 0; round < SUBSPACE_ROUNDS; round++) {
        for (int power = 0; power < POWERS_PER_ROUND; power++)
            x = transformed(c, unit, SPECTRUM_SHIFT, x);
        x = context_result(
            c, scope,
            run(c, OPERATION_orthonormalise, (TraceItems){.out = new_points(c, length), .points = x}, 1, 1));
    }
    TraceItems items = {.matrix = transformed(c, gram, 0, x), .points = x};
    items.out = new_points(c, length);
    return context_result(c, whole, run(c, OPERATION_scale_axes, items, 3, 1));
}

static Tensor inverse_laplacian(Context *c, Tensor targets) {
    int length = targets.shape[1];
    Scope scope = context_scope(c);
    Tensor matrix =
        run(c, OPERATION_laplacian, (TraceItems){.out = new_matrix(c, length), .targets = targets}, length, 1);
    Tensor spare = new_matrix(c, length);
    for (int pivot = 0; pivot < length; pivot++) {
        Tensor next = run(c, OPERATION_eliminate, (TraceItems){.out = spare, .matrix = matrix, .pivot = pivot},
                          length, 1);
        spare = matrix;
        matrix = next;
    }
    return context_result(c, scope, matrix);
}

static Tensor right_handed(Context *c, Tensor targets, Tensor x) {
    int length = targets.shape[1];
    Tensor agreement =
        run(c, OPERATION_handedness,
            (TraceItems){.out = new_matrix(c, length), .targets = targets, .points = x}, length, length);
    TraceItems items = {.matrix = total(c, op_sums(c, agreement)), .points = x};
    items.out = context_new(c, TYPE_F32, 1, length, 3);
    return run(c, OPERATION_mirror, items, 1, length);
}

Tensor op_realize(Context *c, Tensor predictions) {
    int length = predictions.shape[0];
    if (!context_require(c, op_has_rows(predictions, TYPE_F32, length, length, 3), "realize"))
        return (Tensor){};
    Scope whole = context_scope(c);
    Tensor targets = context_new(c, TYPE_F32, TARGET_PLANES, length, length);
    run(c, OPERATION_trace_targets, (TraceItems){.targets = targets, .matrix = predictions}, length, length);
    Tensor x = classical_scaling(c, targets), inverse = inverse_laplacian(c, targets);
    Scope scope = context_scope(c);
    for (int round = 0; round < STRESS_ROUNDS; round++) {
        Tensor pulled =
            run(c, OPERATION_majorise,
                (TraceItems){.out = new_points(c, length), .targets = targets, .points = x}, length, 1);
        x = context_result(c, scope, transformed(c, inverse, 0, pulled));
    }
    return context_result(c, whole, right_handed(c, targets, x));
}

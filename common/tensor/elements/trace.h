/* The items of the steps that find a first CA trace; ops_trace.c puts them in order. A matrix is [1, L, L], and
 * points are [1, 3, L]. A row operation's item (i, 0) is residue i, and a point operation's is a pair. */
#pragma once

#include "protein/bins.h"
#include "tensor/elements/lanes.h"

/* What the network says of each pair, as the planes of `targets` [TARGET_PLANES, L, L]. */
enum {
    TARGET_DISTANCE,
    TARGET_WEIGHT, /* zero unless the pair is surely near */
    TARGET_HAND,
    TARGET_PATH, /* the shortest way between the two through near pairs */
    TARGET_PLANES
};

constexpr float TRACE_NEAR = 20.0f;      /* Å: a distance and its expected error must stay below this */
constexpr float TRACE_FAR_FLOOR = 22.0f; /* Å: a far pair is asked to be no further apart than this */
constexpr float TRACE_FAR_WEIGHT = 0.002f;

typedef struct {
    Tensor out, targets, matrix, points;
    int pivot;
    float shift;
} TraceItems;

ELEMENT float *target_row(const TraceItems *a, int plane, int i) {
    return tensor_row(&a->targets, plane, i);
}

ELEMENT float *axis_of(const Tensor *points, int axis) {
    return tensor_row(points, 0, axis);
}

/* `matrix` holds the network's three outputs, [L, L, 3]. */
ELEMENT void trace_targets_item(const TraceItems *a, int i, int j) {
    float mean[3];
    for (int k = 0; k < 3; k++)
        mean[k] = (tensor_row(&a->matrix, i, j)[k] + tensor_row(&a->matrix, j, i)[k]) / 2;
    float distance = bins_ca_distance(mean[0]), error = bins_ca_error(mean[1]);
    bool near = distance + error < TRACE_NEAR;
    target_row(a, TARGET_DISTANCE, i)[j] = distance;
    target_row(a, TARGET_WEIGHT, i)[j] = near ? 1 / ((error + 0.5f) * (error + 0.5f)) : 0;
    target_row(a, TARGET_HAND, i)[j] = near ? mean[2] : 0;
    target_row(a, TARGET_PATH, i)[j] = i == j ? 0 : near ? distance + 0.5f * error : 1e3f;
}

/* A step of Floyd and Warshall's method, in place: it changes neither the pivot's row nor its column. */
ELEMENT void shorten_paths_piece(const TraceItems *a, int i, int, int first, int end) {
    float *paths = target_row(a, TARGET_PATH, i), to_pivot = paths[a->pivot];
    const float *onwards = target_row(a, TARGET_PATH, a->pivot);
    for (int k = first; k < end && i != a->pivot; k += LANES)
        lanes_store(paths + k, end - k,
                    lanes_min(lanes_load(paths + k, end - k), to_pivot + lanes_load(onwards + k, end - k)));
}

ELEMENT void shorten_paths_item(const TraceItems *a, int i, int j) {
    shorten_paths_piece(a, i, j, 0, a->targets.shape[2]);
}

ELEMENT void squared_distances_item(const TraceItems *a, int i, int j) {
    float target = target_row(a, TARGET_DISTANCE, i)[j], path = target_row(a, TARGET_PATH, i)[j];
    float far =
        MAX(0.9f * MIN(path, 200.0f), MIN(target, TRACE_FAR_FLOOR)); /* a path winds: it overestimates */
    float distance = target_row(a, TARGET_WEIGHT, i)[j] == 0 ? far : i == j ? 0 : target;
    tensor_row(&a->out, 0, i)[j] = distance * distance;
}

/* (matrix + shift I) points. Item (i, j) is coordinate j of residue i. */
ELEMENT void transform_points_item(const TraceItems *a, int i, int j) {
    const float *axis = axis_of(&a->points, j);
    axis_of(&a->out, j)[i] =
        lanes_dot(tensor_row(&a->matrix, 0, i), axis, a->points.shape[2]) + a->shift * axis[i];
}

/* out = scale * in - along * other */
ELEMENT void combine_axes(float *out, const float *in, float scale, const float *other, float along, int n) {
    for (int k = 0; k < n; k += LANES)
        lanes_store(out + k, n - k, scale * lanes_load(in + k, n - k) - along * lanes_load(other + k, n - k));
}

/* Gram and Schmidt's method on the three axes, as one item. */
ELEMENT void orthonormalise_item(const TraceItems *a, int, int) {
    int n = a->points.shape[2];
    for (int axis = 0; axis < 3; axis++) {
        float *out = axis_of(&a->out, axis);
        const float *in = axis_of(&a->points, axis);
        for (int earlier = 0; earlier < axis; earlier++, in = out) {
            const float *other = axis_of(&a->out, earlier);
            combine_axes(out, in, 1, other, lanes_dot(in, other, n), n);
        }
        combine_axes(out, in, 1 / fmaxf(sqrtf(lanes_dot(in, in, n)), 1e-20f), in, 0, n);
    }
}

/* Item (i, 0) is axis i: an eigenvector, which it scales by the root of its eigenvalue. `matrix` holds the Gram
 * matrix times the points. */
ELEMENT void scale_axes_item(const TraceItems *a, int i, int) {
    const float *axis = axis_of(&a->points, i);
    int n = a->points.shape[2];
    combine_axes(axis_of(&a->out, i), axis, sqrtf(fmaxf(lanes_dot(axis, axis_of(&a->matrix, i), n), 1)), axis,
                 0, n);
}

ELEMENT Lanes stress_weights(const TraceItems *a, int i, int k) {
    int left = a->targets.shape[2] - k;
    Lanes weight = lanes_load(target_row(a, TARGET_WEIGHT, i) + k, left);
    weight = lanes_select(weight > 0.0f, weight, lanes_fill(TRACE_FAR_WEIGHT));
    return lanes_first(lanes_select(lanes_at(k, i), lanes_fill(0), weight), left, 0);
}

/* The weights' Laplacian, plus 1 / L everywhere to fix the centre and so make it invertible. */
ELEMENT void laplacian_item(const TraceItems *a, int i, int j) {
    int n = a->targets.shape[2];
    Lanes sum = lanes_fill(0);
    for (int k = 0; k < n; k += LANES)
        sum += stress_weights(a, i, k);
    Lanes degree = lanes_fill(lanes_sum(sum));
    for (int k = 0; k < n; k += LANES)
        lanes_store(tensor_row(&a->out, j, i) + k, n - k,
                    lanes_select(lanes_at(k, i), degree, -stress_weights(a, i, k)) + 1 / (float)n);
}

/* A step of Gauss and Jordan's inversion. A positive definite matrix needs no search for pivots. */
ELEMENT void eliminate_piece(const TraceItems *a, int i, int j, int first, int end) {
    const float *row = tensor_row(&a->matrix, j, i), *pivot_row = tensor_row(&a->matrix, j, a->pivot);
    float factor = (i == a->pivot ? 1 : -row[a->pivot]) / pivot_row[a->pivot], own = i == a->pivot ? 0 : 1;
    for (int k = first; k < end; k += LANES) {
        Lanes x = own * lanes_load(row + k, end - k) + factor * lanes_load(pivot_row + k, end - k);
        lanes_store(tensor_row(&a->out, j, i) + k, end - k,
                    lanes_select(lanes_at(k, a->pivot), lanes_fill(factor), x));
    }
}

ELEMENT void eliminate_item(const TraceItems *a, int i, int j) {
    eliminate_piece(a, i, j, 0, a->matrix.shape[2]);
}

/* The right side of a step of stress majorisation. A far pair pushes only when it is too close. */
ELEMENT void majorise_item(const TraceItems *a, int i, int) {
    Lanes sums[3] = {lanes_fill(0), lanes_fill(0), lanes_fill(0)};
    for (int k = 0, n = a->points.shape[2]; k < n; k += LANES) {
        Lanes apart[3], squared = lanes_fill(1e-8f);
        for (int axis = 0; axis < 3; axis++) {
            apart[axis] = axis_of(&a->points, axis)[i] - lanes_load(axis_of(&a->points, axis) + k, n - k);
            squared += apart[axis] * apart[axis];
        }
        Lanes now = lanes_sqrt(squared), target = lanes_load(target_row(a, TARGET_DISTANCE, i) + k, n - k);
        LaneMask near = lanes_load(target_row(a, TARGET_WEIGHT, i) + k, n - k) > 0.0f;
        Lanes wanted =
            lanes_select(near, target, lanes_max(now, lanes_min(target, lanes_fill(TRACE_FAR_FLOOR))));
        Lanes pull = stress_weights(a, i, k) * wanted / lanes_max(now, lanes_fill(0.1f));
        for (int axis = 0; axis < 3; axis++)
            sums[axis] += pull * apart[axis];
    }
    for (int axis = 0; axis < 3; axis++)
        axis_of(&a->out, axis)[i] = lanes_sum(sums[axis]);
}

ELEMENT Vec3 trace_point(const TraceItems *a, int i) {
    return vec3(axis_of(&a->points, 0)[i], axis_of(&a->points, 1)[i], axis_of(&a->points, 2)[i]);
}

ELEMENT Vec3 trace_direction(const TraceItems *a, int i) {
    bool inner = i > 0 && i < a->points.shape[2] - 1;
    return inner ? vec3_unit(vec3_sub(trace_point(a, i + 1), trace_point(a, i - 1))) : vec3(0, 0, 0);
}

/* How well the triple product of the chain's directions at i and j agrees with the predicted one. */
ELEMENT void handedness_item(const TraceItems *a, int i, int j) {
    float predicted = target_row(a, TARGET_HAND, i)[j], triple = 0;
    if (predicted != 0)
        triple = vec3_dot(vec3_cross(trace_direction(a, i), trace_direction(a, j)),
                          vec3_unit(vec3_sub(trace_point(a, j), trace_point(a, i))));
    tensor_row(&a->out, 0, i)[j] = predicted * triple;
}

/* Item (0, j) is residue j of the result, [1, L, 3]. `matrix` holds the summed handedness. */
ELEMENT void mirror_item(const TraceItems *a, int i, int j) {
    vec3_store(tensor_row(&a->out, i, j),
               vec3_scale(trace_point(a, j), *tensor_row(&a->matrix, 0, 0) < 0 ? -1 : 1));
}

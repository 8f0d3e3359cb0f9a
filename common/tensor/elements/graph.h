/* The items of the operations on residues' frames; ops_graph.h says what each computes. */
#pragma once

#include "protein/bins.h"
#include "tensor/elements/basic.h"

ELEMENT Vec3 point_at(const Tensor *points, int residue) {
    return vec3_load(tensor_row(points, 0, residue));
}

ELEMENT Rotation rotation_at(const Tensor *rotations, int residue) {
    return rotation_load(tensor_row(rotations, 0, residue));
}

/* The distance between two residues, less a bonus that always makes them neighbours if they are close in the
 * chain. A residue is never its own. */
ELEMENT void neighbour_costs_item(const RowItems *a, int i, int j) {
    float bonus = MAX(i - j, j - i) <= 2 ? 100 : 0;
    tensor_row(&a->out, 0, i)[j] =
        i == j ? INFINITY : vec3_distance(point_at(&a->in, i), point_at(&a->in, j)) - bonus;
}

/* Item (i, 0) lists the places of row i's smallest values, each the next after the last by (value, place). */
ELEMENT void smallest_item(const RowItems *a, int i, int j) {
    const float *costs = tensor_row(&a->in, j, i);
    int n = a->in.shape[2];
    float last_cost = -INFINITY, last_place = -1;
    for (int rank = 0; rank < a->out.shape[1]; rank++) {
        Lanes best = lanes_fill(INFINITY), best_place = lanes_fill(0);
        for (int k = 0; k < n; k += LANES) {
            Lanes cost = lanes_first(lanes_load(costs + k, n - k), n - k, INFINITY),
                  place = lanes_index() + (float)k;
            LaneMask better =
                ((cost > last_cost) | ((cost == last_cost) & (place > last_place))) & (cost < best);
            best = lanes_select(better, cost, best);
            best_place = lanes_select(better, place, best_place);
        }
        last_cost = -lanes_largest(-best);
        last_place = -lanes_largest(lanes_select(best == last_cost, -best_place, lanes_fill(-INFINITY)));
        *tensor_indices(&a->out, i, rank) = (int32_t)last_place;
    }
}

/* Item (0, j) is residue j. */
ELEMENT void trace_frames_item(const RowItems *a, int i, int j) {
    int middle = CLAMP(j, 1, a->in.shape[1] - 2);
    Rotation frame = rotation_of_backbone(point_at(&a->in, middle - 1), point_at(&a->in, middle),
                                          point_at(&a->in, middle + 1));
    rotation_store(tensor_row(&a->out, i, j), frame);
}

typedef struct {
    Tensor seen, directions, rotations, points, neighbours;
} RelativeFrameItems;

/* Item (i, j) is residue i's jth neighbour. */
ELEMENT void relative_frames_item(const RelativeFrameItems *a, int i, int j) {
    int other = *tensor_indices(&a->neighbours, i, j);
    Rotation ours = rotation_at(&a->rotations, i), theirs = rotation_at(&a->rotations, other);
    Vec3 towards = vec3_sub(point_at(&a->points, other), point_at(&a->points, i));
    float length = sqrtf(vec3_dot(towards, towards) + 1e-4f), *seen = tensor_row(&a->seen, i, j);
    Vec3 direction = vec3_scale(towards, 1 / length), local = rotation_undo(ours, direction);
    vec3_store(tensor_row(&a->directions, i, j), direction);
    vec3_store(seen, vec3_scale(local, length / 10));
    vec3_store(seen + 3, local);
    vec3_store(seen + 6, rotation_undo(theirs, direction));
    rotation_store(seen + 9, rotation_relative(ours, theirs));
    seen[18] = length / 10;
    for (int k = 0; k < RELATIVE_BUMPS; k++) { /* at 2, 3.5, ... 20 Å; no smaller than a normal float */
        float away = (length - 2) / 1.5f - (float)k;
        seen[19 + k] = away * away < 80 ? expf(-away * away) : 0;
    }
}

typedef struct {
    Tensor new_rotations, new_points, rotations, points, moves, pulls;
} MoveFrameItems;

/* Item (0, j) is residue j. */
ELEMENT void move_frames_item(const MoveFrameItems *a, int i, int j) {
    Rotation frame = rotation_at(&a->rotations, j);
    const float *move = tensor_row(&a->moves, i, j);
    Vec3 shift = vec3_add(point_at(&a->pulls, j), rotation_apply(frame, vec3_load(move)));
    vec3_store(tensor_row(&a->new_points, i, j), vec3_add(point_at(&a->points, j), shift));
    rotation_store(tensor_row(&a->new_rotations, i, j),
                   rotation_compose(frame, rotation_of_quaternion(1, vec3_load(move + 3))));
}

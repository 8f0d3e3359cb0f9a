/* The items of the gradients of graph.h's and image.h's operations. Each takes that operation's own items as
 * `forward`. A frame's gradient is FRAME_VALUES floats: the rotation's, then the point's. */
#pragma once

#include "tensor/elements/graph.h"
#include "tensor/elements/image.h"

/* A rotation's gradient is any 3 × 3 matrix. This is m + a bᵀ. */
ELEMENT Rotation matrix_plus_outer(Rotation m, Vec3 a, Vec3 b) {
    Rotation sum = {vec3_along(m.x, a, b.x), vec3_along(m.y, a, b.y), vec3_along(m.z, a, b.z)};
    return sum;
}

ELEMENT Rotation matrix_zero() {
    Rotation zero = {{0, 0, 0}, {0, 0, 0}, {0, 0, 0}};
    return zero;
}

/* a bᵀ */
ELEMENT Rotation matrix_times_transpose(Rotation a, Rotation b) {
    return matrix_plus_outer(matrix_plus_outer(matrix_plus_outer(matrix_zero(), a.x, b.x), a.y, b.y), a.z, b.z);
}

ELEMENT void frame_store(float *to, Rotation rotation, Vec3 point) {
    rotation_store(to, rotation);
    vec3_store(to + FRAME_POINT, point);
}

typedef struct {
    RelativeFrameItems forward;
    Tensor own, other, d_seen, d_directions;
} RelativeBackItems;

ELEMENT void relative_frames_back_item(const RelativeBackItems *a, int i, int j) {
    int other = *tensor_indices(&a->forward.neighbours, i, j);
    Rotation ours = rotation_at(&a->forward.rotations, i), theirs = rotation_at(&a->forward.rotations, other);
    const float *seen = tensor_row(&a->forward.seen, i, j), *d = tensor_row(&a->d_seen, i, j);
    Vec3 direction = vec3_load(tensor_row(&a->forward.directions, i, j)), d_theirs = vec3_load(d + 6);
    float length = 10 * seen[18], d_length = (vec3_dot(vec3_load(d), vec3_load(seen + 3)) + d[18]) / 10;
    for (int k = 0; k < RELATIVE_BUMPS; k++)
        d_length -= d[19 + k] * seen[19 + k] * 2 * ((length - 2) / 1.5f - (float)k) / 1.5f;
    Vec3 d_local = vec3_along(vec3_load(d + 3), vec3_load(d), length / 10);
    Vec3 d_direction = vec3_add(vec3_add(rotation_apply(ours, d_local), rotation_apply(theirs, d_theirs)),
                                vec3_load(tensor_row(&a->d_directions, i, j)));
    Vec3 d_towards =
        vec3_along(vec3_scale(vec3_across(d_direction, direction), 1 / length), direction, d_length);
    Rotation d_relative = rotation_load(d + 9);
    frame_store(tensor_row(&a->own, i, j),
                matrix_plus_outer(matrix_times_transpose(theirs, d_relative), direction, d_local),
                vec3_scale(d_towards, -1));
    frame_store(tensor_row(&a->other, i, j),
                matrix_plus_outer(rotation_compose(ours, d_relative), direction, d_theirs), d_towards);
}

/* For the rotation I + s (K + K²), where K is the cross product with v and s = 2 / (1 + v²). */
ELEMENT Vec3 quaternion_gradient(Vec3 v, Rotation d) {
    float s = 2 / (1 + vec3_dot(v, v)), trace = d.x.x + d.y.y + d.z.z;
    Vec3 twist = vec3(d.y.z - d.z.y, d.z.x - d.x.z, d.x.y - d.y.x), turned = rotation_apply(d, v);
    float inner = vec3_dot(v, twist) + vec3_dot(v, turned) - vec3_dot(v, v) * trace;
    Vec3 direct = vec3_add(twist, vec3_add(turned, rotation_undo(d, v)));
    return vec3_scale(vec3_along(direct, v, -2 * trace - s * inner), s);
}

typedef struct {
    MoveFrameItems forward;
    Tensor rotations, moves, d_rotations, d_points;
} MoveBackItems;

ELEMENT void move_frames_back_item(const MoveBackItems *a, int i, int j) {
    Rotation frame = rotation_at(&a->forward.rotations, j), d_rotation = rotation_at(&a->d_rotations, j);
    const float *move = tensor_row(&a->forward.moves, i, j);
    Vec3 d_point = point_at(&a->d_points, j), turn = vec3_load(move + 3);
    Rotation by_turn = matrix_times_transpose(d_rotation, rotation_of_quaternion(1, turn));
    rotation_store(tensor_row(&a->rotations, i, j), matrix_plus_outer(by_turn, d_point, vec3_load(move)));
    vec3_store(tensor_row(&a->moves, i, j), rotation_undo(frame, d_point));
    vec3_store(tensor_row(&a->moves, i, j) + 3,
               quaternion_gradient(turn, rotation_relative(frame, d_rotation)));
}

typedef struct {
    HintItems forward;
    Tensor out, dy;
} HintBackItems;

ELEMENT void contact_hints_back_item(const HintBackItems *a, int i, int j) {
    const float *hints = tensor_row(&a->forward.out, i, j), *dy = tensor_row(&a->dy, i, j);
    bool chosen = hints[0] == 4 * tensor_row(&a->forward.predicted, 0, i)[j];
    tensor_row(&a->out, 0, i)[j] = chosen ? 4 * dy[0] + 8 * dy[1] / hints[1] : 0;
}

typedef struct {
    AttendTemplateItems forward;
    Tensor before, query, key_value, dy;
} AttendBackItems;

ELEMENT void attend_template_back_item(const AttendBackItems *a, int i, int j) {
    const AttendTemplateItems *f = &a->forward;
    int width = f->query.shape[2], size = width / f->heads;
    const float *query = tensor_row(&f->query, i, j), *key = tensor_row(&f->key_value, i, j),
                *before = f->before.data ? tensor_row(&f->before, i, j) : nullptr,
                *dy = tensor_row(&a->dy, i, j);
    float *d_before = tensor_row(&a->before, i, j), *d_key = tensor_row(&a->key_value, i, j);
    for (int head = 0; head < f->heads; head++) {
        float share =
            template_is_seen(f, i, j)
                ? expf(template_score(query, key, head, size) - tensor_row(&f->out, i, j)[width + head])
                : 0;
        float d_share = 0;
        for (int k = head * size; k < (head + 1) * size; k++)
            d_share += dy[k] * (key[width + k] - (before ? before[k] : 0));
        float d_score = share * (d_share * (1 - share) + dy[width + head]), each = d_score / sqrtf((float)size);
        d_before[width + head] = dy[width + head] - d_score;
        for (int k = head * size; k < (head + 1) * size; k++) {
            d_before[k] = dy[k] * (1 - share);
            tensor_row(&a->query, i, j)[k] = each * key[k];
            d_key[k] = each * query[k];
            d_key[width + k] = dy[k] * share;
        }
    }
}

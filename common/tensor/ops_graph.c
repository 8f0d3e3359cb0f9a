#include "tensor/ops_graph.h"

#include "tensor/backward.h"
#include "tensor/elements/graph.h"

static int check_points(Context *c, Tensor points) {
    context_require(c, op_has_rows(points, TYPE_F32, 1, MAX(points.shape[1], 3), 3), "points");
    return points.shape[1];
}

static int check_frames(Context *c, Frames frames) {
    context_require(c, op_has_rows(frames.rotations, TYPE_F32, 1, frames.points.shape[1], 9), "frames");
    return check_points(c, frames.points);
}

Tensor op_neighbours(Context *c, Tensor points, int most) {
    int length = check_points(c, points);
    Scope scope = context_scope(c);
    RowItems costs = {.out = context_new(c, TYPE_F32, 1, length, length), .in = points};
    context_run(c, OPERATION_neighbour_costs, &costs, length, length);
    RowItems chosen = {.out = context_new(c, TYPE_I32, length, MIN(most, length - 1), 1), .in = costs.out};
    context_run(c, OPERATION_smallest, &chosen, length, 1);
    return context_result(c, scope, chosen.out);
}

Frames op_trace_frames(Context *c, Tensor points) {
    int length = check_points(c, points);
    RowItems items = {.out = context_new(c, TYPE_F32, 1, length, 9), .in = points};
    context_run(c, OPERATION_trace_frames, &items, 1, length);
    return (Frames){items.out, points};
}

RelativeFrames op_relative_frames(Context *c, Frames frames, Tensor neighbours) {
    int length = check_frames(c, frames), count = neighbours.shape[1];
    context_require(c, op_has_shape(neighbours, TYPE_I32, length, count, 1), "neighbours");
    RelativeFrameItems items = {
        .rotations = frames.rotations, .points = frames.points, .neighbours = neighbours};
    items.seen = context_new(c, TYPE_F32, length, count, RELATIVE_CHANNELS);
    items.directions = context_new(c, TYPE_F32, length, count, 3);
    context_run(c, OPERATION_relative_frames, &items, length, count);
    if (NEEDS_GRADIENT(c, frames.rotations, frames.points))
        RECORD(c, backward_relative_frames, items, items.seen, items.directions);
    return (RelativeFrames){items.seen, items.directions};
}

Frames op_move_frames(Context *c, Frames frames, Tensor moves, Tensor pulls) {
    int length = check_frames(c, frames);
    context_require(c, op_has_rows(moves, TYPE_F32, 1, length, 6) && op_has_rows(pulls, TYPE_F32, 1, length, 3),
                    "moves");
    MoveFrameItems items = {
        .rotations = frames.rotations, .points = frames.points, .moves = moves, .pulls = pulls};
    items.new_rotations = context_new(c, TYPE_F32, 1, length, 9);
    items.new_points = context_new(c, TYPE_F32, 1, length, 3);
    context_run(c, OPERATION_move_frames, &items, 1, length);
    if (NEEDS_GRADIENT(c, frames.rotations, frames.points, moves, pulls))
        RECORD(c, backward_move_frames, items, items.new_rotations, items.new_points);
    return (Frames){items.new_rotations, items.new_points};
}

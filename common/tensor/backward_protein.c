#include "tensor/backward.h"

#include "tensor/elements/backward_protein.h"

void backward_add_to_frames(Context *c, Frames frames, Tensor d) {
    tape_add(c, frames.rotations, view_slice(d, 2, 0, FRAME_POINT), 1);
    tape_add(c, frames.points, view_slice(d, 2, FRAME_POINT, 3), 1);
}

void backward_relative_frames(Context *c, const void *saved, const Tensor *dy) {
    RelativeBackItems items = {*(const RelativeFrameItems *)saved, .d_seen = dy[0], .d_directions = dy[1]};
    Frames frames = {items.forward.rotations, items.forward.points};
    int length = dy->shape[0], count = dy->shape[1];
    items.own = context_new(c, TYPE_F32, length, count, FRAME_VALUES);
    items.other = op_new_like(c, items.own);
    context_run(c, OPERATION_relative_frames_back, &items, length, count);
    backward_add_to_frames(c, frames, view_transposed(items.own));
    backward_add_to_frames(c, frames,
                           backward_scatter(c, frames.points, items.forward.neighbours, items.other));
}

void backward_move_frames(Context *c, const void *saved, const Tensor *dy) {
    MoveBackItems items = {*(const MoveFrameItems *)saved, .d_rotations = dy[0], .d_points = dy[1]};
    items.rotations = op_new_like(c, items.forward.rotations);
    items.moves = op_new_like(c, items.forward.moves);
    context_run(c, OPERATION_move_frames_back, &items, 1, dy->shape[1]);
    tape_add(c, items.forward.rotations, items.rotations, 1);
    tape_add(c, items.forward.moves, items.moves, 1);
    tape_add(c, items.forward.points, dy[1], 1);
    tape_add(c, items.forward.pulls, dy[1], 1);
}

void backward_contact_hints(Context *c, const void *saved, const Tensor *dy) {
    HintBackItems items = {*(const HintItems *)saved, .dy = *dy};
    items.out = op_new_like(c, items.forward.predicted);
    context_run(c, OPERATION_contact_hints_back, &items, dy->shape[0], dy->shape[1]);
    tape_add(c, items.forward.predicted, items.out, 1);
}

void backward_attend_template(Context *c, const void *saved, const Tensor *dy) {
    AttendBackItems items = {*(const AttendTemplateItems *)saved, op_new_like(c, *dy), .dy = *dy};
    items.query = op_new_like(c, items.forward.query);
    items.key_value = op_new_like(c, items.forward.key_value);
    context_run(c, OPERATION_attend_template_back, &items, dy->shape[0], dy->shape[1]);
    tape_add(c, items.forward.before, items.before, 1);
    tape_add(c, items.forward.query, items.query, 1);
    tape_add(c, items.forward.key_value, items.key_value, 1);
}

/* Every operation but the products. Each is one function in elements/ that computes item (i, j) of its work:
 * a ROW item is shared by a team of lanes (see lanes.h), and a POINT item is scalar code. A back end makes its
 * table from this list, by looping over the items or by launching them. */
#pragma once

// clang-format off
#define OPERATIONS(X) \
    X(blend, BlendItems, ROW) \
    X(norm, NormItems, ROW) \
    X(norm_planes, NormItems, ROW) \
    X(row_moments, GroupNormItems, ROW) \
    X(group_maps, GroupNormItems, ROW) \
    X(group_norm, GroupNormItems, ROW) \
    X(softmax, RowItems, ROW) \
    X(row_sums, RowItems, ROW) \
    X(gather, GatherItems, ROW) \
    X(rotary, RotaryItems, ROW) \
    X(to_patches, PatchItems, ROW) \
    X(from_patches, PatchItems, ROW) \
    X(noise, NoiseItems, POINT) \
    X(contact_hints, HintItems, POINT) \
    X(template_image, TemplateImageItems, POINT) \
    X(attend_template, AttendTemplateItems, POINT) \
    X(expected_image, ExpectedImageItems, ROW) \
    X(planes, PlanesItems, ROW) \
    X(widen_planes, WidenItems, POINT) \
    X(pair_summary, PairSummaryItems, ROW) \
    X(edge_inputs, EdgeInputItems, POINT) \
    X(neighbour_costs, RowItems, POINT) \
    X(smallest, RowItems, ROW) \
    X(trace_frames, RowItems, POINT) \
    X(relative_frames, RelativeFrameItems, POINT) \
    X(move_frames, MoveFrameItems, POINT) \
    X(trace_targets, TraceItems, POINT) \
    X(shorten_paths, TraceItems, ROW) \
    X(squared_distances, TraceItems, POINT) \
    X(transform_points, TraceItems, ROW) \
    X(orthonormalise, TraceItems, ROW) \
    X(scale_axes, TraceItems, ROW) \
    X(laplacian, TraceItems, ROW) \
    X(eliminate, TraceItems, ROW) \
    X(majorise, TraceItems, ROW) \
    X(handedness, TraceItems, POINT) \
    X(mirror, TraceItems, POINT) \
    X(column_sums, RowItems, ROW) \
    X(offset_sums, RowItems, ROW) \
    X(slope, SlopeItems, ROW) \
    X(norm_back, NormBackItems, ROW) \
    X(softmax_back, SlopeItems, ROW) \
    X(scatter, GatherItems, ROW) \
    X(relative_frames_back, RelativeBackItems, POINT) \
    X(move_frames_back, MoveBackItems, POINT) \
    X(contact_hints_back, HintBackItems, POINT) \
    X(attend_template_back, AttendBackItems, POINT) \
    X(cross_entropy, LossItems, ROW) \
    X(trace_loss, LossItems, POINT) \
    X(choice_loss, LossItems, POINT) \
    X(aligned_error, FrameLossItems, POINT) \
    X(peptide_loss, FrameLossItems, POINT) \
    X(residue_lddt, FrameLossItems, POINT) \
    X(moments, MomentItems, ROW) \
    X(from_bytes, ByteItems, POINT)
// clang-format on

#define X(name, Items, team) OPERATION_##name,
typedef enum { OPERATIONS(X) OPERATION_COUNT } Operation;
#undef X

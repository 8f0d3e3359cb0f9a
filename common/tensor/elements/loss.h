/* The items of the losses; ops_loss.h says what each computes. An item writes its term to `value`, and that
 * term's gradient to `out`. */
#pragma once

#include "protein/chain.h"
#include "tensor/elements/backward_protein.h"

typedef struct {
    Tensor value, out, in, targets;
    float weight;
} LossItems;

ELEMENT void cross_entropy_item(const LossItems *a, int i, int j) {
    const float *logits = tensor_row(&a->in, i, j), *target = tensor_row(&a->targets, i, j);
    int n = a->in.shape[2], label = (int)target[0];
    float *out = tensor_row(&a->out, i, j), weight = a->weight * target[1];
    float total = weight != 0 ? softmax_row(logits, out, n, 1) : 0;
    for (int k = 0; k < n; k += LANES) {
        Lanes p = lanes_load(out + k, weight != 0 ? n - k : 0);
        lanes_store(out + k, n - k, weight * lanes_select(lanes_at(k, label), p - 1.0f, p));
    }
    lanes_store(tensor_row(&a->value, i, j), 1, lanes_fill(weight != 0 ? weight * (total - logits[label]) : 0));
}

ELEMENT void trace_loss_item(const LossItems *a, int i, int j) {
    const float *in = tensor_row(&a->in, i, j), *target = tensor_row(&a->targets, i, j);
    float distance = bins_ca_distance(in[0]), error = bins_ca_error(in[1]), *out = tensor_row(&a->out, i, j);
    float miss = distance - target[0], turn = in[2] - target[2];
    *tensor_row(&a->value, i, j) = target[1] * (fabsf(miss) / error + logf(error)) + target[3] * turn * turn;
    out[0] = fabsf(in[0]) < CA_DISTANCE_REACH ? target[1] * copysignf(distance, miss) / error : 0;
    out[1] = in[1] < CA_ERROR_REACH ? target[1] * (1 - fabsf(miss) / error) * expf(in[1]) / error : 0;
    out[2] = 2 * target[3] * turn;
}

constexpr float CHOICE_PRIOR = 0.05f;

ELEMENT void choice_loss_item(const LossItems *a, int i, int j) {
    float odds = logf(CHOICE_PRIOR / (1 - CHOICE_PRIOR)), sum = 0;
    for (int k = 0; k < a->in.shape[2]; k++) {
        float logit = tensor_row(&a->in, i, j)[k], small = expf(-fabsf(logit));
        float p = (logit > 0 ? 1 : small) / (1 + small);
        sum += p * (logit - odds) - MAX(logit, 0.0f) - logf((1 + small) * (1 - CHOICE_PRIOR));
        tensor_row(&a->out, i, j)[k] = a->weight * p * (1 - p) * (logit - odds);
    }
    *tensor_row(&a->value, i, j) = a->weight * sum;
}

typedef struct {
    Tensor value, out, rotations, points, truth;
    float weight, close_weight;
} FrameLossItems;

ELEMENT bool both_known(const Tensor *truth, int i, int j) {
    return i != j && tensor_row(truth, 0, i)[TRUTH_KNOWN] > 0 && tensor_row(truth, 0, j)[TRUTH_KNOWN] > 0;
}

ELEMENT Vec3 true_offset(const Tensor *truth, int i, int j) {
    return vec3_sub(vec3_load(tensor_row(truth, 0, j) + FRAME_POINT),
                    vec3_load(tensor_row(truth, 0, i) + FRAME_POINT));
}

/* Residue j as seen from frame i. `out` is for frame i; point j's gradient is the opposite of point i's. */
ELEMENT void aligned_error_item(const FrameLossItems *a, int i, int j) {
    Rotation frame = rotation_at(&a->rotations, i);
    Vec3 towards = vec3_sub(point_at(&a->points, j), point_at(&a->points, i));
    Vec3 miss = vec3_sub(rotation_undo(frame, towards),
                         rotation_undo(rotation_at(&a->truth, i), true_offset(&a->truth, i, j)));
    float error = sqrtf(vec3_dot(miss, miss) + 1e-2f), all = both_known(&a->truth, i, j) ? a->weight : 0;
    float close = all != 0 && MAX(i - j, j - i) <= CLOSE_IN_CHAIN ? a->close_weight : 0;
    *tensor_row(&a->value, i, j) = all * (0.9f * MIN(error, 10.0f) + 0.1f * error) + close * MIN(error, 6.0f);
    Vec3 d_miss = vec3_scale(miss, (all * (error < 10 ? 1 : 0.1f) + (error < 6 ? close : 0)) / error);
    frame_store(tensor_row(&a->out, i, j), matrix_plus_outer(matrix_zero(), towards, d_miss),
                vec3_scale(rotation_apply(frame, d_miss), -1));
}

/* Item (0, j) is the bond after residue j, and `out` has both residues' frames. The three spans are C to N, CA
 * to N and C to CA. */
ELEMENT void peptide_loss_item(const FrameLossItems *a, int i, int j) {
    const float ideal[3] = {1.329f, 2.43f, 2.435f};
    Rotation d_first = matrix_zero(), d_second = matrix_zero();
    Vec3 d_point = vec3(0, 0, 0);
    float sum = 0;
    for (int span = 0; span < 3; span++) {
        Vec3 from = span == 1 ? vec3(0, 0, 0) : CHAIN_LOCAL_C, to = span == 2 ? vec3(0, 0, 0) : CHAIN_LOCAL_N;
        Vec3 apart = vec3_sub(
            vec3_add(point_at(&a->points, j + 1), rotation_apply(rotation_at(&a->rotations, j + 1), to)),
            vec3_add(point_at(&a->points, j), rotation_apply(rotation_at(&a->rotations, j), from)));
        float length = sqrtf(vec3_dot(apart, apart) + 1e-4f);
        Vec3 pull = vec3_scale(apart, copysignf(a->weight, length - ideal[span]) / length);
        sum += fabsf(length - ideal[span]);
        d_first = matrix_plus_outer(d_first, vec3_scale(pull, -1), from);
        d_second = matrix_plus_outer(d_second, pull, to);
        d_point = vec3_add(d_point, pull);
    }
    *tensor_row(&a->value, i, j) = a->weight * sum;
    frame_store(tensor_row(&a->out, i, j), d_first, vec3_scale(d_point, -1));
    frame_store(tensor_row(&a->out, i, j) + FRAME_VALUES, d_second, d_point);
}

/* Item (0, j) is residue j. `value` gets its weighted lDDT, and `out` the targets for its confidence. */
ELEMENT void residue_lddt_item(const FrameLossItems *a, int i, int j) {
    int kept = 0, checks = 0;
    for (int other = 0; other < a->points.shape[1]; other++) {
        float distance = vec3_length(true_offset(&a->truth, j, other));
        if (!both_known(&a->truth, j, other) || distance >= 15)
            continue;
        float miss = fabsf(vec3_distance(point_at(&a->points, j), point_at(&a->points, other)) - distance);
        kept += (miss < 0.5f) + (miss < 1) + (miss < 2) + (miss < 4);
        checks += 4;
    }
    float quality = (float)kept / ((float)checks + 1e-3f), *target = tensor_row(&a->out, i, j);
    target[0] = floorf(MIN(quality * (float)LDDT_BINS, (float)LDDT_BINS - 1));
    target[1] = a->weight * tensor_row(&a->truth, 0, j)[TRUTH_KNOWN];
    *tensor_row(&a->value, i, j) = quality * target[1];
}

/* The losses, and the optimiser's one operation. A loss adds its value to `total` [1, 1, 1] and, if the tape
 * follows its input, starts the gradient.
 */
#pragma once

#include "tensor/ops_graph.h"

/* `targets` [A, B, 2] holds each row's class and its weight, which `weight` multiplies. */
void op_cross_entropy(Context *c, Tensor logits, Tensor targets, float weight, Tensor total);

/* weight * the sum of (x - target)². */
void op_squared_error(Context *c, Tensor x, Tensor target, float weight, Tensor total);

/* For the folder's three outputs [L, L, 3]: the Laplace likelihood of the CA distance, and the squared error of
 * the handedness. `targets` [L, L, 4] holds the distance, its weight, the handedness and its weight. */
void op_trace_loss(Context *c, Tensor outputs, Tensor targets, Tensor total);

/* The divergence of each Bernoulli choice from one that is seldom taken. */
void op_choice_loss(Context *c, Tensor logits, float weight, Tensor total);

/* `truth` [1, L, 13] holds a rotation, a point, and 1 if they are known. The error of each point in each frame
 * is clamped at 10 Å with a leak, and counts again, clamped at 6 Å, within three residues. */
void op_aligned_error(Context *c, Frames frames, Tensor truth, float weight, float close_weight, Tensor total);

/* How far each bond between neighbouring frames is from its length and its two angles. */
void op_peptide_loss(Context *c, Frames frames, float weight, Tensor total);

/* No loss: adds each known residue's lDDT-Cα times `weight`, and gives the targets that teach the confidence.
 */
Tensor op_lddt(Context *c, Tensor points, Tensor truth, float weight, Tensor total);

/* Updates the moments, and gives the step against which to go. The gradient is first clipped: `squares` [1, 1,
 * 1] is the squared length of all that is clipped with it, to 1. If that is not finite, the gradient counts as
 * zero. */
Tensor op_moments(Context *c, Tensor gradient, Tensor squares, Moments moments);

/* Operations between a geometry's bins, the distributions over them, and the image that the sampler denoises.
 * protein/bins.h lists that image's channels. */
#pragma once

#include "protein/bins.h"
#include "tensor/context.h"

/* Bytes, [1, L, L] each. */
typedef struct {
    Tensor plane[PLANES];
} Planes;

/* [L, L, 2], from the larger of two contact probabilities [1, L, L], either or both of which may be none. */
Tensor op_contact_hints(Context *c, int length, Tensor given, Tensor predicted);

/* The image of a backbone [1, L, 9]: N, CA and C. */
Tensor op_template_image(Context *c, Tensor backbone);

/* Lets each pair attend to one more template, after those in `state`, or for none after the null slot alone.
 * The first channels of the new state, as many as the query's, are the result so far. Only pairs of residues
 * whose first channel in `match` [1, L, ...] is positive see the template. */
Tensor op_attend_template(Context *c, Tensor state, Tensor query, Tensor key_value, Tensor match, int heads);

/* From logits [L, L, PAIR_LOGITS or more]: the image's mean, and the planes. Distance is the median bin, and
 * each angle the bin of its circular mean. */
Tensor op_expected_image(Context *c, Tensor logits);
Planes op_planes(Context *c, Tensor logits);

/* Makes `planes` no surer than `other`, in place: each interval holds both, and the sharpness is the lesser.
 * Of `other` it reads the three planes of certainty alone. */
void op_widen_planes(Context *c, const Planes *planes, const Planes *other);

/* [L, L, SUMMARY_CHANNELS], from the folder's [L, L, PAIR_LOGITS + TRACE_OUTPUTS]. The folder was never taught
 * what to say of an unknown pair, so one that the geometry's planes `low` and `high` show to be so is all zero.
 * Both planes may be none. */
Tensor op_pair_summary(Context *c, Tensor logits, Tensor low, Tensor high);

/* What the SCL reads from the planes. */
typedef struct {
    Tensor symmetric; /* [L, L, 33]: distance, ω, the distance's interval, and sharpness */
    Tensor directed;  /* [L, L, 4]: θ and φ */
    Tensor absent; /* [L, L, 1]: 0 on the graph's edges, and elsewhere enough to hide a pair from attention */
} EdgeInputs;

EdgeInputs op_edge_inputs(Context *c, const Planes *planes);

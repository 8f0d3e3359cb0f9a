/* Muon (Jordan et al., 2024) and AdamW, on a device. A step whose gradient is not finite counts as one of zero.
 */
#pragma once

#include "training/plan.h"

typedef struct {
    const Plan *plan;
    float *moments[2];
    int steps; /* taken so far */
} Optimiser;

bool optimiser_create(Optimiser *o, const Plan *plan, Error *error);
void optimiser_destroy(Optimiser *o);

/* Takes step `steps` + 1 at this share of each rule's rate. The caller counts it. */
void optimiser_step(Context *c, const Optimiser *o, double share);

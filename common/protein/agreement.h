/* How well one geometry agrees with another of the same residues. Pairs that the native does not know are left
 * out, and a figure that has no pairs to go on is NaN. */
#pragma once

#include "protein/geometry.h"

enum { AGREEMENT_DEPTHS = 3 };

typedef struct {
    /* Of the model's likeliest L, L/2 and L/5 long-range contacts, the share that the native has. A contact is
     * under 8 Å and 24 or more residues apart, and L counts the residues that the native knows. */
    float precision[AGREEMENT_DEPTHS];
    float error[MAPS];   /* the mean, in Å or degrees */
    int contacts, known; /* the native's long-range contacts, and L */
} Agreement;

Agreement agreement_of(const Geometry *model, const Geometry *native);

/* The model's value less the native's in Å or degrees, the short way round for ω and θ. It is NaN if either
 * pair is unknown, if both are far, or if either lacks the angle. A far distance counts as the last bin. */
float agreement_difference(const Geometry *model, const Geometry *native, Plane map, int pair);

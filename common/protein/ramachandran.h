/* The energy of a residue's φ and ψ, whatever its place: gentle inside the regions that measured structures
 * favour, and leading back to them from everywhere else. */
#pragma once

#include "protein/spline.h"

typedef enum {
    RAMACHANDRAN_GLYCINE,
    RAMACHANDRAN_CIS_PROLINE,
    RAMACHANDRAN_PROLINE,
    RAMACHANDRAN_BEFORE_PROLINE,
    RAMACHANDRAN_BRANCHED, /* isoleucine and valine */
    RAMACHANDRAN_GENERAL,
    RAMACHANDRAN_CLASSES
} RamachandranClass;

constexpr float RAMACHANDRAN_UNIT = 0.25f;

/* A row for each bin of φ, in that unit. */
extern const uint8_t RAMACHANDRAN_TABLE[RAMACHANDRAN_CLASSES][ANGLE_BINS * ANGLE_BINS];

/* `sequence` starts at the residue. */
static inline RamachandranClass ramachandran_class(const char *sequence, bool cis) {
    if (*sequence == 'G')
        return RAMACHANDRAN_GLYCINE;
    if (*sequence == 'P')
        return cis ? RAMACHANDRAN_CIS_PROLINE : RAMACHANDRAN_PROLINE;
    if (sequence[1] == 'P')
        return RAMACHANDRAN_BEFORE_PROLINE;
    return *sequence == 'I' || *sequence == 'V' ? RAMACHANDRAN_BRANCHED : RAMACHANDRAN_GENERAL;
}

/* Gives the energy times `weight`, and adds its slopes along φ and ψ to `slopes`. */
static inline float ramachandran_energy(RamachandranClass type, const SplineWeights *phi,
                                        const SplineWeights *psi, float weight, float slopes[2]) {
    float energy = 0;
    for (int a = 0; a < SPLINE_KNOTS; a++) {
        const uint8_t *row = RAMACHANDRAN_TABLE[type] + phi->bin[a] * ANGLE_BINS;
        float value = 0, slope = 0;
        for (int b = 0; b < SPLINE_KNOTS; b++) {
            value += psi->value[b] * (float)row[psi->bin[b]];
            slope += psi->slope[b] * (float)row[psi->bin[b]];
        }
        energy += phi->value[a] * value;
        slopes[0] += weight * RAMACHANDRAN_UNIT * phi->slope[a] * value;
        slopes[1] += weight * RAMACHANDRAN_UNIT * phi->value[a] * slope;
    }
    return weight * RAMACHANDRAN_UNIT * energy;
}

/* lDDT (Mariani and others, 2013): the share of the native's short distances that a model keeps. */
#pragma once

#include "protein/chain.h"

typedef enum { LDDT_CA, LDDT_ALL_ATOMS } LddtAtoms;

/* From 0 to 1, over the native's distances of at most 15 Å between residues, and the limits 0.5, 1, 2 and 4 Å.
 * A distance to an atom that the model lacks is lost. Atoms are paired by name, and stereochemistry is not
 * judged. Residue i of the native is paired with residue partner[i] of the model, or with none for -1.
 * `residues` is nullptr, or gets the score of each of the native's. */
float lddt(const Chain *native, const Chain *model, const int *partner, LddtAtoms atoms, float *residues);

/* How far a model can be trusted. scripts/calibrate.py fits the curves and the constants. */
#pragma once

#include "base/error.h"
#include "protein/chain.h"
#include "protein/restraints.h"

/* Corrects each residue's pLDDT by a generator's curve: two or more numbers from 0 to 100, between spaces,
 * which are the true lDDT-Cα at evenly spaced pLDDT from 0 to 100. So "0 100" changes nothing. */
bool confidence_calibrate(Chain *chain, const char *curve, Error *error);

/* The network's pLDDT is meant for the best decoy, relaxed with full trust in its restraints. This lowers
 * another's wherever it keeps fewer of the predicted short distances than the best does. */
void confidence_discount(Chain *decoy, const Chain *best, const Restraints *restraints);

/* An estimate of the model's TM-score against the true structure, from its pLDDT. */
float confidence_tm_score(const Chain *chain);

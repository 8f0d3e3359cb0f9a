/* Which columns of an alignment vary together. */
#pragma once

#include "base/error.h"
#include "protein/covariation.h"

/* `features` [length, length, PAIR_FEATURES], from a weighed alignment: they describe the blocks of the states'
 * covariance, and of its inverse with ridge shrinkage. */
bool couplings_compute(const Msa *msa, float *features, Error *error);

/* Which columns of an alignment vary together, and how likely that makes a contact. */
#pragma once

#include "base/error.h"
#include "protein/msa.h"

/* `scores` [length, length], from a weighed alignment, in standard deviations. They are the norms of the blocks
 * of the states' inverse covariance, with ridge shrinkage and the average product correction. */
bool couplings_compute(const Msa *msa, float *scores, Error *error);

/* Each [length, length]. `contacts` is the probability that two Cβ are within 8 Å, and `odds` what the score
 * adds to the log odds of that for a model with its own opinion. */
void couplings_calibrate(const float *scores, int length, float effective_rows, float *contacts, float *odds);

/* From a family's frequencies to scores. */
#pragma once

#include "protein/msa.h"

/* Each amino acid's score in half bits, from a column of msa_profile's; false if the column is empty. As in
 * PSI-BLAST, BLOSUM62 gives the pseudocounts, so a lone residue gets its row of that. */
bool profile_score_column(const float *shares, float *scores);

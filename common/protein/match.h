/* A template as the encoder takes it; tdf(5) describes the tensors. */
#pragma once

#include "protein/chain.h"

enum { MATCH_ALIGNED, MATCH_SAME, MATCH_SAME_NEARBY, MATCH_IDENTITY, MATCH_CHANNELS };

/* Fills `backbone` [L, 3, 3] and `match` [L, MATCH_CHANNELS], which start zeroed. The query's residue i is
 * aligned to the template's partner[i], or to none for -1 or one without a backbone. */
void match_template(const Chain *query, const Chain *template, const int *partner, float *backbone,
                    float *match);

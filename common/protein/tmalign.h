/* Pairs the residues of two chains by their shapes alone, after TM-align (Zhang and Skolnick, 2005). */
#pragma once

#include "protein/chain.h"

/* Gives each residue i of `a` its partner[i] in `b`, or -1: the pairs, in order, with the best TM-score that
 * the search finds, less those that end far apart. tmscore_chains scores them. Every residue needs its CA, and
 * a chain has at most LONGEST_CHAIN. */
void tmalign_chains(const Chain *a, const Chain *b, int *partner);

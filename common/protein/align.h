/* Pairs the residues of two chains by their sequences: BLOSUM62, with gaps of 11 + 1 a residue. */
#pragma once

#include "protein/chain.h"

enum { ALIGN_GAP_OPEN = 12, ALIGN_GAP_EXTEND = 1 }; /* as parasail counts: opening includes the first residue */

typedef struct {
    int paired, identical;
    int different; /* of the rest, those in which neither is X */
    double
        expect; /* how many alignments this good two unrelated sequences would have; 0 if one holds the other */
} Alignment;

/* Gives each residue i of `a` its partner[i] in `b`, or -1. For a bare sequence, pass chain_create's chain.
 * Unresolved stretches are found from the coordinates, and the residue numbers are only a hint of their length.
 * The alignment goes on to the ends, unless those have little in common. */
Alignment align_chains(const Chain *a, const Chain *b, int *partner);

double align_expect(double score, double length, double other_length); /* for a local alignment */
bool align_is_significant(Alignment alignment);

/* Counts the pairs of any alignment, and leaves `expect` zero. */
Alignment align_count(const Chain *a, const Chain *b, const int *partner);

/* From the partners of one chain to those of the other. */
void align_invert(const int *from, int from_count, int *to, int to_count);

/* Whether residues i and i + 1 have CA atoms that are too far apart for neighbours. */
bool align_chain_breaks(const Chain *chain, int i);

int align_similarity(int kind, int other); /* BLOSUM62 */

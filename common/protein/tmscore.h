/* TM-score (Zhang and Skolnick, 2004) and GDT-TS, by that paper's search over superpositions. */
#pragma once

#include "protein/superpose.h"

typedef struct {
    float tm, gdt_ts; /* 0 to 1, as shares of the native's residues */
    float rmsd;       /* of all the paired CA atoms, in Å */
    int paired;
    Motion motion; /* moves the model to where it has that TM-score */
} TmScore;

/* Residue i of the native is paired with residue partner[i] of the model, or with none for -1. */
TmScore tmscore_chains(const Chain *native, const Chain *model, const int *partner);

float tmscore_scale(int length); /* d0: the distance at which a pair scores a half, in Å */

typedef struct {
    int length;   /* what the scores are divided by */
    float scale;  /* d0 */
    float cutoff; /* pairs that are further apart score nothing */
    int stride;   /* between the fragments that the search starts from; 1 is the full search */
} TmSearch;

TmScore tmscore_search(const Pairs *pairs, TmSearch search);   /* leaves rmsd zero */
TmScore tmscore_estimate(const Pairs *pairs, TmSearch search); /* a quick one: three fits from the whole */

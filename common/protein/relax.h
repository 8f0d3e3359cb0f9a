/* From the networks' prediction to ranked models with every heavy atom. */
#pragma once

#include "protein/target.h"

typedef struct {
    Chain chain;
    int start;     /* 1 is the EGNN's result, and the others are grown */
    double energy; /* in kT */
    double misfit; /* the restraints' cost for each near pair */
} Decoy;

/* Folds from at least `count` starts, and from more if the first fits its restraints badly. Fills in the
 * `count` best, from the lowest energy up, and gives the number of starts. Each chain is a copy of `blank` with
 * atoms, and with less confidence where it keeps fewer distances than the best did with full trust in them. The
 * result does not depend on the number of threads. */
int relax_fold(const Target *target, const Chain *blank, Decoy *decoys, int count);

/* The threads that one start can keep busy. */
int relax_threads(int length);

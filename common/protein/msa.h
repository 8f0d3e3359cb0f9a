/* A multiple sequence alignment on its query's columns, and what is counted from it. */
#pragma once

#include "protein/residues.h"

/* A row holds residue kinds. A gap says as little as an unknown residue, and shares its number. */
enum { MSA_GAP = RESIDUE_UNKNOWN, MSA_STATES = RESIDUE_KINDS, AMINO_ACIDS = RESIDUE_UNKNOWN };

enum { MSA_MOST_ROWS = 20000, MSA_MOST_EMBEDDED = 64 };

typedef struct {
    int length, depth;
    uint8_t *rows;  /* [depth, length]; the first is the query */
    float *weights; /* [depth], after msa_weigh */
} Msa;

void msa_destroy(Msa *msa);

static inline uint8_t *msa_row(const Msa *msa, int row) {
    return msa->rows + (size_t)row * msa->length;
}

/* The number of columns in which two rows have the same state. */
int msa_agreement(const Msa *msa, int row, int other);

/* Keeps `count` columns from `first`. */
void msa_crop(Msa *msa, int first, int count);

/* Drops fragments, rows too unlike the query to be trusted, and then all past MSA_MOST_ROWS. */
void msa_filter(Msa *msa);

/* Weighs each row by one over the number of rows that are 80% identical to it. Gives the weights' sum, which is
 * the effective number of sequences. */
float msa_weigh(Msa *msa);

/* [length, AMINO_ACIDS]: each amino acid's weighted share of its column. What is missing from 1 is gaps. */
void msa_profile(const Msa *msa, float *profile);

/* Copies the query and then rows that differ most from each other, up to `most`. Gives their number. */
int msa_diverse_rows(const Msa *msa, int most, uint8_t *rows);

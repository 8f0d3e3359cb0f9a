/* What is kept of the block of numbers, one for each two states, that relates two columns of an alignment. */
#pragma once

#include <stddef.h>

#include "protein/msa.h"

/* Of one block. None depends on which of the two columns comes first. */
enum {
    BLOCK_SCORE,       /* the Frobenius norm, without gaps, after the average product correction */
    BLOCK_ABSOLUTE,    /* the sum of magnitudes, likewise */
    BLOCK_NORM,        /* the Frobenius norm, uncorrected */
    BLOCK_GAPS,        /* the entry for two gaps */
    BLOCK_HYDROPHOBIC, /* how the two residues' hydrophobicities go together */
    BLOCK_VOLUME,
    BLOCK_CHARGE,
    BLOCK_FEATURES,
};

/* Of a pair of columns. */
enum {
    PAIR_COUPLING = 0, /* the block of the inverse covariance, negated */
    PAIR_COVARIANCE = BLOCK_FEATURES,
    PAIR_DEPTH = 2 * BLOCK_FEATURES, /* the logarithms of the effective rows, and of the columns */
    PAIR_LENGTH,
    PAIR_FEATURES,
};

/* Fills [BLOCK_FEATURES] from `sign` times a block of MSA_STATES rows that lie `stride` apart. */
void covariation_describe(const float *block, size_t stride, float sign, float *features);

/* Completes [length, length, PAIR_FEATURES] from the blocks' descriptions below the diagonal. Each feature is
 * divided by its root mean square, so the unit of the blocks does not matter. */
void covariation_standardise(float *features, int length, float effective_rows);

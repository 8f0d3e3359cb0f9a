#include "protein/covariation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* In the order of RESIDUE_LETTERS, each less its mean: Fauchère and Pliska's hydrophobicity, the volume in
 * units of 100 Å³, and the charge. */
static const float PROPERTIES[BLOCK_FEATURES - BLOCK_HYDROPHOBIC][AMINO_ACIDS] = {
    {-0.17f, -1.49f, -1.08f, -1.25f, 1.06f, -0.70f, -1.12f, -0.48f, -0.35f, 1.32f,
     1.22f,  -1.47f, 0.75f,  1.31f,  0.24f, -0.52f, -0.22f, 1.77f,  0.48f,  0.74f},
    {-0.53f, 0.32f, -0.27f, -0.30f, -0.33f, 0.03f,  -0.03f, -0.81f, 0.12f, 0.25f,
     0.25f,  0.27f, 0.22f,  0.49f,  -0.29f, -0.52f, -0.25f, 0.87f,  0.52f, -0.01f},
    {0, 1, 0, -1, 0, 0, -1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0},
};

void covariation_describe(const float *block, size_t stride, float sign, float *features) {
    float squares[AMINO_ACIDS] = {}, sizes[AMINO_ACIDS] = {}, mixes[COUNT(PROPERTIES)][AMINO_ACIDS] = {};
    for (int a = 0; a < AMINO_ACIDS; a++)
        for (int b = 0; b < AMINO_ACIDS; b++) {
            float x = block[a * stride + b];
            squares[b] += x * x;
            sizes[b] += fabsf(x);
            for (int k = 0; k < COUNT(PROPERTIES); k++)
                mixes[k][b] += PROPERTIES[k][a] * x;
        }
    float sums[BLOCK_FEATURES] = {[BLOCK_GAPS] = sign * block[MSA_GAP * stride + MSA_GAP]};
    for (int b = 0; b < AMINO_ACIDS; b++) {
        sums[BLOCK_NORM] += squares[b];
        sums[BLOCK_ABSOLUTE] += sizes[b];
        for (int k = 0; k < COUNT(PROPERTIES); k++)
            sums[BLOCK_HYDROPHOBIC + k] += sign * mixes[k][b] * PROPERTIES[k][b];
    }
    sums[BLOCK_SCORE] = sums[BLOCK_NORM] = sqrtf(sums[BLOCK_NORM]);
    memcpy(features, sums, sizeof sums);
}

static float *pair_at(float *features, int length, int i, int j) {
    return features + ((size_t)i * length + j) * PAIR_FEATURES;
}

/* Takes away what the two columns' own means predict, which is mostly their entropy and the family's tree. */
static void correct(float *feature, int length) {
    double *sums = NEW(double, length), total = 0;
    for (int i = 0; i < length; i++)
        for (int j = 0; j < i; j++) {
            float x = *pair_at(feature, length, i, j);
            sums[i] += x;
            sums[j] += x;
            total += 2 * x;
        }
    for (int i = 0; i < length; i++)
        for (int j = 0; j < i; j++)
            *pair_at(feature, length, i, j) -= (float)(sums[i] * sums[j] / (total + 1e-20));
    free(sums);
}

/* Neighbours in the chain vary together for other reasons, and are left out of the means. */
static void find_scales(float *features, int length, float scales[PAIR_DEPTH]) {
    enum { NEAREST = 3 };
    const double LEAST_SQUARE = 1e-12; /* so that rounding errors are not blown up where nothing varies */
    double squares[PAIR_DEPTH] = {}, count = 0;
    for (int i = 0; i < length; i++)
        for (int j = 0; j <= i - NEAREST; j++, count++) {
            const float *pair = pair_at(features, length, i, j);
            for (int k = 0; k < PAIR_DEPTH; k++)
                squares[k] += pair[k] * pair[k];
        }
    for (int k = 0; k < PAIR_DEPTH; k++)
        scales[k] = (float)(1 / sqrt(squares[k] / count + LEAST_SQUARE));
}

void covariation_standardise(float *features, int length, float effective_rows) {
    for (int block = 0; block < PAIR_DEPTH; block += BLOCK_FEATURES) {
        correct(features + block + BLOCK_SCORE, length);
        correct(features + block + BLOCK_ABSOLUTE, length);
    }
    float scales[PAIR_DEPTH], log_depth = logf(effective_rows), log_length = logf((float)length);
    find_scales(features, length, scales);
    for (int i = 0; i < length; i++)
        for (int j = 0; j <= i; j++) {
            float *pair = pair_at(features, length, i, j);
            for (int k = 0; k < PAIR_DEPTH; k++)
                pair[k] = j < i ? pair[k] * scales[k] : 0;
            pair[PAIR_DEPTH] = log_depth;
            pair[PAIR_LENGTH] = log_length;
            memmove(pair_at(features, length, j, i), pair, PAIR_FEATURES * sizeof *pair);
        }
}

#include "protein/profile.h"

#include <math.h>

#include "protein/align.h"

/* The amino acids' shares of all residues, as BLOSUM62 implies them. */
static const float BACKGROUND[AMINO_ACIDS] = {.074f, .052f, .045f, .054f, .025f, .034f, .054f,
                                              .074f, .026f, .068f, .099f, .058f, .025f, .047f,
                                              .039f, .057f, .051f, .013f, .032f, .073f};
static const float PSEUDOCOUNTS = 10;

bool profile_score_column(const float *shares, float *scores) {
    float f[AMINO_ACIDS], total = 0, entropy = 0;
    for (int a = 0; a < AMINO_ACIDS; a++)
        total += f[a] = MAX(shares[a], 0);
    if (!(total > 0))
        return false;
    for (int a = 0; a < AMINO_ACIDS; a++) {
        f[a] /= total;
        entropy -= f[a] > 0 ? f[a] * logf(f[a]) : 0;
    }
    float observed = expf(entropy);
    for (int a = 0; a < AMINO_ACIDS; a++) {
        float expected = 0;
        for (int b = 0; b < AMINO_ACIDS; b++)
            expected += f[b] * exp2f((float)align_similarity(a, b) / 2);
        scores[a] = 2 * log2f(((observed - 1) * f[a] / BACKGROUND[a] + PSEUDOCOUNTS * expected) /
                              (observed - 1 + PSEUDOCOUNTS));
    }
    return true;
}

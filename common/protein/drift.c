#include "protein/drift.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protein/align.h"
#include "protein/profile.h"

static const float LEAST_FIT = 0.8f, WHOLE_COVERAGE = 0.8f;
static const double DATABASE_RESIDUES = 1e11, MOST_EXPECTED = 0.01;

/* By the row's best stretch. Its insertions are gone, and so cost nothing. */
static bool stands_alone(const Msa *msa, int row) {
    const uint8_t *own = msa_row(msa, row), *query = msa_row(msa, 0);
    int score = 0, best = 0;
    for (int i = 0; i < msa->length; i++) {
        int gap = i > 0 && own[i - 1] == MSA_GAP ? ALIGN_GAP_EXTEND : ALIGN_GAP_OPEN;
        score += own[i] == MSA_GAP ? -gap : align_similarity(query[i], own[i]);
        score = MAX(score, 0);
        best = MAX(best, score);
    }
    return align_expect(best, msa->length, DATABASE_RESIDUES) < MOST_EXPECTED;
}

static bool most_stand_alone(const Msa *msa) {
    double balance = 0;
    for (int row = 1; row < msa->depth; row++)
        balance += stands_alone(msa, row) ? msa->weights[row] : -msa->weights[row];
    return balance >= 0;
}

/* A member of a family scores about as well on its profile as the rows do, over the columns that they cover. */
FamilyKind drift_judge(const Msa *msa) {
    float *profile = NEW(float, (size_t)msa->length *AMINO_ACIDS), scores[AMINO_ACIDS];
    msa_profile(&(Msa){msa->length, msa->depth - 1, msa_row(msa, 1), msa->weights + 1}, profile);
    double of_query = 0, of_rows = 0, covered = 0;
    for (int i = 0; i < msa->length; i++) {
        const float *shares = profile + i * AMINO_ACIDS;
        if (msa->rows[i] == MSA_GAP || !profile_score_column(shares, scores))
            continue;
        for (int a = 0; a < AMINO_ACIDS; a++) {
            of_query += shares[a] * scores[msa->rows[i]];
            of_rows += shares[a] * scores[a];
            covered += shares[a];
        }
    }
    free(profile);
    if (of_query >= LEAST_FIT * of_rows || most_stand_alone(msa))
        return FAMILY_OWN;
    return covered >= WHOLE_COVERAGE * msa->length ? FAMILY_REMOTE : FAMILY_FOREIGN;
}

void drift_remove(Msa *msa) {
    int kept = 1;
    for (int row = 1; row < msa->depth; row++)
        if (stands_alone(msa, row))
            memmove(msa_row(msa, kept++), msa_row(msa, row), msa->length);
    msa->depth = kept;
}

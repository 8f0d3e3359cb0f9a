#include "protein/msa.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* A row must cover half of the query or a domain's worth of it. */
enum { DOMAIN_COLUMNS = 60 };
static const float LEAST_IDENTITY = 0.15f, SAME_IDENTITY = 0.8f;

/* Of a row that is worth a pass of the language model. */
static const float DIVERSE_COVERAGE = 0.6f, DIVERSE_IDENTITY = 0.25f, DIVERSE_DISTANCE = 0.05f;

void msa_destroy(Msa *msa) {
    free(msa->rows);
    free(msa->weights);
    *msa = (Msa){};
}

int msa_agreement(const Msa *msa, int row, int other) {
    typedef uint8_t Bytes __attribute__((vector_size(16)));
    typedef uint64_t Words __attribute__((vector_size(16)));
    enum { WIDTH = sizeof(Bytes), RUN = 31 * WIDTH }; /* so that eight counters add up within a byte */
    const uint8_t *a = msa_row(msa, row), *b = msa_row(msa, other);
    int same = 0, i = 0;
    while (i + WIDTH <= msa->length) {
        Bytes counts = {}, x, y;
        for (int end = MIN(i + RUN, msa->length); i + WIDTH <= end; i += WIDTH) {
            memcpy(&x, a + i, WIDTH);
            memcpy(&y, b + i, WIDTH);
            counts -= (Bytes)(x == y);
        }
        for (int half = 0; half < 2; half++)
            same += (int)(((Words)counts)[half] * 0x0101010101010101u >> 56);
    }
    for (; i < msa->length; i++)
        same += a[i] == b[i];
    return same;
}

void msa_crop(Msa *msa, int first, int count) {
    for (int row = 0; row < msa->depth; row++)
        memmove(msa->rows + (size_t)row * count, msa_row(msa, row) + first, count);
    msa->length = count;
}

typedef struct {
    int covered, same;
} Likeness;

/* Over the columns where `row` has a residue. */
static Likeness likeness(const Msa *msa, int row, int other) {
    const uint8_t *a = msa_row(msa, row), *b = msa_row(msa, other);
    Likeness sum = {};
    for (int i = 0; i < msa->length; i++) {
        sum.covered += a[i] != MSA_GAP;
        sum.same += (a[i] != MSA_GAP) & (a[i] == b[i]);
    }
    return sum;
}

void msa_filter(Msa *msa) {
    int kept = 1;
    for (int row = 1; row < msa->depth && kept < MSA_MOST_ROWS; row++) {
        Likeness to_query = likeness(msa, row, 0);
        if (to_query.covered >= MIN(DOMAIN_COLUMNS, msa->length / 2) &&
            to_query.same >= LEAST_IDENTITY * to_query.covered)
            memmove(msa_row(msa, kept++), msa_row(msa, row), msa->length);
    }
    msa->depth = kept;
}

float msa_weigh(Msa *msa) {
    int depth = msa->depth, *alike = NEW(int, depth);
#pragma omp parallel for schedule(dynamic, 16) reduction(+ : alike[ : depth])
    for (int row = 0; row < depth; row++)
        for (int other = 0; other < row; other++)
            if (msa_agreement(msa, row, other) >= SAME_IDENTITY * msa->length) {
                alike[row]++;
                alike[other]++;
            }
    msa->weights = memory_resize(msa->weights, depth, sizeof(float));
    double sum = 0;
    for (int row = 0; row < depth; row++)
        sum += msa->weights[row] = 1.0f / (1 + alike[row]);
    free(alike);
    return (float)sum;
}

void msa_profile(const Msa *msa, float *profile) {
    double total = 0;
    for (int row = 0; row < msa->depth; row++)
        total += msa->weights[row];
    memset(profile, 0, (size_t)msa->length * AMINO_ACIDS * sizeof *profile);
    for (int row = 0; row < msa->depth; row++)
        for (int i = 0; i < msa->length; i++)
            if (msa_row(msa, row)[i] != MSA_GAP)
                profile[i * AMINO_ACIDS + msa_row(msa, row)[i]] += (float)(msa->weights[row] / total);
}

/* A gap is no difference here, so whole rows are preferred. */
int msa_diverse_rows(const Msa *msa, int most, uint8_t *rows) {
    int *distance = NEW(int, msa->depth), count = 0; /* to the nearest row that is taken */
    for (int row = 0; row < msa->depth; row++) {
        Likeness to_query = likeness(msa, row, 0);
        bool sound = to_query.covered >= DIVERSE_COVERAGE * msa->length &&
                     to_query.same >= DIVERSE_IDENTITY * to_query.covered;
        distance[row] = sound || row == 0 ? msa->length : 0;
    }
    for (int next = 0; count < most && distance[next] >= DIVERSE_DISTANCE * msa->length;) {
        int taken = next;
        memcpy(rows + (size_t)count++ * msa->length, msa_row(msa, taken), msa->length);
        next = 0;
        for (int row = 0; row < msa->depth; row++) {
            Likeness to_taken = likeness(msa, row, taken);
            distance[row] = MIN(distance[row], to_taken.covered - to_taken.same);
            next = distance[row] > distance[next] ? row : next;
        }
    }
    free(distance);
    return count;
}

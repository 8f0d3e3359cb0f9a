/* With X the rows' one-hot states, centred and scaled by the roots of their shares of the weight, the couplings
 * are the blocks of (XᵀX + λI)⁻¹. Off the diagonal these are also the blocks of -Xᵀ (XXᵀ + λI)⁻¹ X / λ, so only
 * the smaller of the two matrices is ever inverted: states by states, or rows by rows. */
#include "stages/couplings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "tensor/device.h"
#include "tensor/ops.h"

enum { SMALL_MATRIX = 32, LARGEST_MATRIX = 8192, STRIP = 64 };

static const float RIDGE = 4.5f; /* λ times the root of the effective number of rows, as in trRosetta */

typedef struct {
    const Msa *msa;
    int depth;    /* the rows that are used */
    float *share; /* [depth]: the weights, which sum to 1 */
    float ridge;
    int side;
    float *matrix; /* [side, side] */
} Problem;

static Tensor block_of(Tensor a, int row, int rows, int column, int columns) {
    return view_slice(view_slice(a, 1, row, rows), 2, column, columns);
}

/* Gauss-Jordan; a positive definite matrix needs no pivoting. */
static void invert_small(Tensor a) {
    for (int k = 0; k < a.shape[1]; k++) {
        float *pivot = tensor_row(&a, 0, k), scale = 1 / pivot[k];
        pivot[k] = 1;
        for (int j = 0; j < a.shape[1]; j++)
            pivot[j] *= scale;
        for (int i = 0; i < a.shape[1]; i++) {
            float *row = tensor_row(&a, 0, i), factor = i == k ? 0 : row[k];
            row[k] -= factor;
            for (int j = 0; j < a.shape[1]; j++)
                row[j] -= factor * pivot[j];
        }
    }
}

/* In place, by halves and the Schur complement, so that nearly all the work is matrix products. */
static void invert(Context *c, Tensor a) {
    if (a.shape[1] <= SMALL_MATRIX) {
        if (context_is_live(c))
            invert_small(a);
        return;
    }
    int m = ROUND_UP(a.shape[1] / 2, SMALL_MATRIX), n = a.shape[1] - m;
    Tensor first = block_of(a, 0, m, 0, m), right = block_of(a, 0, m, m, n);
    Tensor below = block_of(a, m, n, 0, m), second = block_of(a, m, n, m, n);
    invert(c, first);
    op_matmul(c, (Matmul){view_swapped(right), first, below, .scale = 1});
    op_matmul(c, (Matmul){below, right, second, .scale = -1, .accumulate = true});
    invert(c, second);
    op_matmul(c, (Matmul){view_swapped(below), second, right, .scale = -1});
    op_matmul(c, (Matmul){right, below, first, .scale = -1, .accumulate = true});
    op_copy_into(c, view_swapped(right), below);
}

static bool invert_shrunk(const Problem *p, Error *error) {
    for (size_t k = 0; k < (size_t)p->side; k++)
        p->matrix[k * p->side + k] += p->ridge;
    Backend *backend = device_open("cpu", PRECISION_F32, error);
    if (!backend)
        return false;
    Context c = context_create(backend);
    invert(&c, view_memory(p->matrix, TYPE_F32, 1, p->side, p->side));
    bool done = context_check(&c, error);
    context_destroy(&c);
    backend->destroy(backend);
    return done;
}

/* Of a pair's block, without the gaps' row and column. */
static float block_norm(const float *block, size_t stride) {
    float sum = 0;
    for (int a = 0; a < AMINO_ACIDS; a++)
        for (int b = 0; b < AMINO_ACIDS; b++)
            sum += block[a * stride + b] * block[a * stride + b];
    return sqrtf(sum);
}

static void fill_covariance(const Problem *p) {
    size_t side = p->side;
    int length = p->msa->length;
    float *mean = NEW(float, side);
    for (int n = 0; n < p->depth; n++)
        for (int i = 0; i < length; i++)
            mean[i * MSA_STATES + msa_row(p->msa, n)[i]] += p->share[n];
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < length; i++) {
        for (int n = 0; n < p->depth; n++) {
            const uint8_t *row = msa_row(p->msa, n);
            float *sums = p->matrix + (i * MSA_STATES + row[i]) * side, share = p->share[n];
            for (int j = 0; j <= i; j++)
                sums[j * MSA_STATES + row[j]] += share;
        }
        for (int b = 0; b < (i + 1) * MSA_STATES; b++)
            for (int a = MAX(i * MSA_STATES, b); a < (i + 1) * MSA_STATES; a++)
                p->matrix[b * side + a] = p->matrix[a * side + b] -= mean[a] * mean[b];
    }
    free(mean);
}

static bool solve_by_states(const Problem *p, float *norms, Error *error) {
    fill_covariance(p);
    if (!invert_shrunk(p, error))
        return false;
    int length = p->msa->length;
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < length; i++)
        for (int j = 0; j < i; j++)
            norms[i * length + j] = block_norm(p->matrix + ((size_t)i * p->side + j) * MSA_STATES, p->side);
    return true;
}

/* M becomes (I - left rightᵀ) M (I - right leftᵀ). */
static void centre(const Problem *p, const float *left, const float *right) {
    size_t side = p->side;
    double *means = NEW(double, side), mean = 0;
    for (size_t n = 0; n < side; n++) {
        for (size_t m = 0; m < side; m++)
            means[n] += p->matrix[n * side + m] * right[m];
        mean += means[n] * right[n];
    }
#pragma omp parallel for
    for (size_t n = 0; n < side; n++)
        for (size_t m = 0; m < side; m++)
            p->matrix[n * side + m] += (float)((mean * left[n] - means[n]) * left[m] - left[n] * means[m]);
    free(means);
}

static void scale_both_sides(const Problem *p, const float *factors) {
#pragma omp parallel for
    for (size_t n = 0; n < (size_t)p->side; n++)
        for (size_t m = 0; m < (size_t)p->side; m++)
            p->matrix[n * p->side + m] *= factors[n] * factors[m];
}

/* The blocks of column i with the columns before it, from the matrix over rows. */
static void couple_column(const Problem *p, int i, float *norms) {
    enum { WIDE = 24 }; /* MSA_STATES, in whole vectors */
    size_t depth = p->depth;
    float *by_state = NEW(float, depth *MSA_STATES), *blocks = NEW(float, (size_t)i *MSA_STATES *WIDE);
    for (size_t n = 0; n < depth; n++) {
        float *restrict sums = by_state + msa_row(p->msa, n)[i] * depth;
        for (size_t m = 0; m < depth; m++)
            sums[m] += p->matrix[n * depth + m];
    }
    for (size_t m = 0; m < depth; m++) {
        float part[WIDE] = {0};
        for (int a = 0; a < MSA_STATES; a++)
            part[a] = by_state[a * depth + m];
        for (int j = 0; j < i; j++) {
            float *sums = blocks + (j * MSA_STATES + msa_row(p->msa, m)[j]) * WIDE;
            for (int a = 0; a < AMINO_ACIDS; a++)
                sums[a] += part[a];
        }
    }
    for (int j = 0; j < i; j++)
        norms[j] = block_norm(blocks + j * MSA_STATES * WIDE, WIDE) / p->ridge;
    free(blocks);
    free(by_state);
}

static bool solve_by_rows(const Problem *p, float *norms, Error *error) {
    size_t depth = p->depth;
    float *ones = NEW(float, depth), *roots = NEW(float, depth);
#pragma omp parallel for schedule(dynamic, STRIP)
    for (size_t n = 0; n < depth; n++) {
        ones[n] = 1;
        roots[n] = sqrtf(p->share[n]);
        for (size_t m = 0; m <= n; m++)
            p->matrix[n * depth + m] = p->matrix[m * depth + n] = (float)msa_agreement(p->msa, n, m);
    }
    centre(p, ones, p->share);
    scale_both_sides(p, roots);
    bool done = invert_shrunk(p, error);
    if (done) {
        scale_both_sides(p, roots);
        centre(p, p->share, ones);
#pragma omp parallel for schedule(dynamic)
        for (int i = 0; i < p->msa->length; i++)
            couple_column(p, i, norms + (size_t)i * p->msa->length);
    }
    free(ones);
    free(roots);
    return done;
}

/* From the norms below the diagonal. Neighbours in the chain vary together for other reasons, and are left out
 * of the deviation. */
static void standardise(float *scores, int length) {
    enum { NEAREST = 3 };
    double *sums = NEW(double, length), total = 0, squares = 0, count = 0;
    for (int i = 0; i < length; i++)
        for (int j = 0; j < i; j++) {
            sums[i] += scores[i * length + j];
            sums[j] += scores[i * length + j];
            total += 2 * scores[i * length + j];
        }
    for (int i = 0; i < length; i++)
        for (int j = 0; j < i; j++) {
            float score = scores[i * length + j] -= (float)(sums[i] * sums[j] / (total + 1e-20));
            squares += i - j >= NEAREST ? score * score : 0;
            count += i - j >= NEAREST;
        }
    float scale = (float)(1 / sqrt(squares / count + 1e-12));
    for (int i = 0; i < length; i++)
        for (int j = 0; j < i; j++)
            scores[j * length + i] = scores[i * length + j] *= scale;
    free(sums);
}

bool couplings_compute(const Msa *msa, float *scores, Error *error) {
    int states = msa->length * MSA_STATES;
    Problem p = {msa, .depth = states > LARGEST_MATRIX ? MIN(msa->depth, LARGEST_MATRIX) : msa->depth};
    p.side = MIN(states, p.depth);
    size_t bytes = (size_t)p.side * p.side * sizeof(float);
    if (!(p.matrix = memory_map(bytes)))
        return error_set(error, "no memory for the couplings' %.2f GB", 1e-9 * (double)bytes);
    double total = 0;
    for (int n = 0; n < p.depth; n++)
        total += msa->weights[n];
    p.share = NEW(float, p.depth);
    for (int n = 0; n < p.depth; n++)
        p.share[n] = (float)(msa->weights[n] / total);
    p.ridge = RIDGE / sqrtf((float)total);
    memset(scores, 0, (size_t)msa->length * msa->length * sizeof *scores);
    bool done = (p.side == states ? solve_by_states : solve_by_rows)(&p, scores, error);
    standardise(scores, msa->length);
    free(p.share);
    memory_unmap(p.matrix, bytes);
    return done;
}

/* A logistic regression; tests/accuracy/calibrate_couplings.py fits it. Longer chains have fewer contacts for
 * each pair, and a score says more the more rows there are for each column. The odds are the likelihood ratio
 * of two unit normals that would give that slope. */
void couplings_calibrate(const float *scores, int length, float effective_rows, float *contacts, float *odds) {
    static const float CONSTANT = 0.165f, PER_LOG_LENGTH = -0.764f, PER_SCORE = 0.186f,
                       PER_TRUSTED_SCORE = 0.774f;
    float prior = CONSTANT + PER_LOG_LENGTH * logf((float)length);
    float slope = PER_SCORE + PER_TRUSTED_SCORE * effective_rows / (effective_rows + (float)length);
    for (int k = 0; k < length * length; k++) {
        contacts[k] = 1 / (1 + expf(-prior - slope * scores[k]));
        odds[k] = slope * (scores[k] - slope / 2);
    }
}

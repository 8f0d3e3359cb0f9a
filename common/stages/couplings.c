/* With X the rows' one-hot states, centred and scaled by the roots of their shares of the weight, the couplings
 * are the blocks of (XᵀX + λI)⁻¹. Off the diagonal these are also the blocks of -Xᵀ (XXᵀ + λI)⁻¹ X / λ, so only
 * the smaller of the two matrices is ever inverted: states by states, or rows by rows. */
#include "stages/couplings.h"

#include <math.h>
#include <stdlib.h>

#include "base/machine.h"
#include "base/memory.h"
#include "tensor/device.h"
#include "tensor/ops.h"

enum { ALIGNED = 32, LARGEST_MATRIX = 8192, STRIP = 64 };

static const float RIDGE = 4.5f; /* λ times the root of the effective number of rows, as in trRosetta */

typedef struct {
    const Msa *msa;
    int depth;    /* the rows that are used */
    float *share; /* [depth]: the weights, which sum to 1 */
    float ridge;
    int side;
    float *matrix;   /* [side, side] */
    float *means;    /* [length, MSA_STATES] */
    float *features; /* [length, length, PAIR_FEATURES] */
} Problem;

static Tensor block_of(Tensor a, int row, int rows, int column, int columns) {
    return view_slice(view_slice(a, 1, row, rows), 2, column, columns);
}

/* In place, by halves and the Schur complement, so that nearly all the work is matrix products. */
static void invert(Context *c, Tensor a) {
    int side = a.shape[1], m = side > ALIGNED ? ROUND_UP(side / 2, ALIGNED) : side / 2, n = side - m;
    if (side == 1) {
        *tensor_row(&a, 0, 0) = 1 / *tensor_row(&a, 0, 0);
        return;
    }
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

/* From column i's MSA_STATES rows of a matrix over the states, for the columns before it. */
static void describe(const Problem *p, int i, const float *strip, size_t stride, float sign,
                     int first_feature) {
    for (int j = 0; j < i; j++)
        covariation_describe(strip + j * MSA_STATES, stride, sign,
                             p->features + ((size_t)i * p->msa->length + j) * PAIR_FEATURES + first_feature);
}

/* Fills those rows of the covariance, which start as zeros, as far as the diagonal's block. */
static void covary_column(const Problem *p, int i, float *strip, size_t stride) {
    for (int n = 0; n < p->depth; n++) {
        const uint8_t *row = msa_row(p->msa, n);
        float *sums = strip + row[i] * stride, share = p->share[n];
        for (int j = 0; j <= i; j++)
            sums[j * MSA_STATES + row[j]] += share;
    }
    for (int a = 0; a < MSA_STATES; a++) {
        float mean = p->means[i * MSA_STATES + a];
        for (int b = 0; b < (i + 1) * MSA_STATES; b++)
            strip[a * stride + b] -= mean * p->means[b];
    }
    describe(p, i, strip, stride, 1, PAIR_COVARIANCE);
}

static bool solve_by_states(const Problem *p, Error *error) {
    size_t side = p->side;
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < p->msa->length; i++) {
        covary_column(p, i, p->matrix + i * side * MSA_STATES, side);
        for (int b = 0; b < i * MSA_STATES; b++)
            for (int a = i * MSA_STATES; a < (i + 1) * MSA_STATES; a++)
                p->matrix[b * side + a] = p->matrix[a * side + b];
    }
    if (!invert_shrunk(p, error))
        return false;
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < p->msa->length; i++)
        describe(p, i, p->matrix + i * side * MSA_STATES, side, -1, PAIR_COUPLING);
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
static void couple_column(const Problem *p, int i) {
    enum { WIDE = 24 }; /* MSA_STATES, in whole vectors */
    size_t depth = p->depth;
    float *by_state = NEW(float, depth *MSA_STATES), *blocks = NEW(float, (size_t)i * MSA_STATES * WIDE);
    for (size_t n = 0; n < depth; n++) {
        float *restrict sums = by_state + msa_row(p->msa, n)[i] * depth;
        for (size_t m = 0; m < depth; m++)
            sums[m] += p->matrix[n * depth + m];
    }
    for (size_t m = 0; m < depth; m++) {
        float part[WIDE] = {};
        for (int a = 0; a < MSA_STATES; a++)
            part[a] = by_state[a * depth + m] / p->ridge;
        for (int j = 0; j < i; j++) {
            float *sums = blocks + (j * MSA_STATES + msa_row(p->msa, m)[j]) * WIDE;
            for (int a = 0; a < WIDE; a++)
                sums[a] += part[a];
        }
    }
    for (int j = 0; j < i; j++)
        covariation_describe(blocks + j * MSA_STATES * WIDE, WIDE, 1,
                             p->features + ((size_t)i * p->msa->length + j) * PAIR_FEATURES + PAIR_COUPLING);
    free(blocks);
    free(by_state);
}

static bool solve_by_rows(const Problem *p, Error *error) {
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
        for (int i = 0; i < p->msa->length; i++) {
            size_t stride = (size_t)(i + 1) * MSA_STATES;
            float *strip = NEW(float, MSA_STATES *stride);
            covary_column(p, i, strip, stride);
            free(strip);
            couple_column(p, i);
        }
    }
    free(ones);
    free(roots);
    return done;
}

bool couplings_compute(const Msa *msa, float *features, Error *error) {
    int states = msa->length * MSA_STATES;
    Problem p = {msa, .depth = states > LARGEST_MATRIX ? MIN(msa->depth, LARGEST_MATRIX) : msa->depth};
    p.features = features;
    p.side = MIN(states, p.depth);
    size_t bytes = (size_t)p.side * p.side * sizeof(float), available = machine_free_memory();
    if (bytes > available)
        return error_set(error, "it needs %.2f GB of memory for its couplings, and %.2f GB are free",
                         1e-9 * (double)bytes, 1e-9 * (double)available);
    if (!(p.matrix = memory_map(bytes)))
        return error_set(error, "no memory for the couplings' %.2f GB", 1e-9 * (double)bytes);
    double total = 0;
    for (int n = 0; n < p.depth; n++)
        total += msa->weights[n];
    p.share = NEW(float, p.depth);
    p.means = NEW(float, states);
    for (int n = 0; n < p.depth; n++) {
        p.share[n] = (float)(msa->weights[n] / total);
        for (int i = 0; i < msa->length; i++)
            p.means[i * MSA_STATES + msa_row(msa, n)[i]] += p.share[n];
    }
    p.ridge = RIDGE / sqrtf((float)total);
    bool done = (p.side == states ? solve_by_states : solve_by_rows)(&p, error);
    covariation_standardise(features, msa->length, (float)total);
    free(p.means);
    free(p.share);
    memory_unmap(p.matrix, bytes);
    return done;
}

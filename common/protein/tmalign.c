/* From each of several first guesses, it alternates between the best superposition for the pairs and the best
 * pairs for the superposition. */
#include "protein/tmalign.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protein/tmscore.h"

enum { QUICK_STRIDE = 40, MOST_ROUNDS = 30, FRAGMENT_STARTS = 10, FRAGMENT_GUESSES = 3 };
enum { SHAPE_OTHER, SHAPE_HELIX, SHAPE_STRAND, SHAPE_TURN };
enum { STEP_BOTH, STEP_A, STEP_B };

/* A chain's CA atoms, an axis at a time, and its secondary structure. */
typedef struct {
    float *x, *y, *z, *shape;
} Trace;

/* What a pair is worth: nearness / (1 + (distance / scale)²), and `likeness` more for the same shape. */
typedef struct {
    float nearness, scale, likeness, gap_opening;
} Worth;

typedef struct {
    const Chain *a, *b;
    Trace fixed, moved; /* b's is back to front, so that an antidiagonal of the table runs forwards in both */
    TmSearch search;
    Pairs pairs;
    float *values;  /* five antidiagonals */
    uint8_t *steps; /* the table, by antidiagonal */
    int *trial, *best;
    TmScore best_score;
} Aligner;

static Vec3 ca(const Chain *chain, int i) {
    return chain->residues[i].atoms[SLOT_CA];
}

/* From the distances between the CA atoms two, three and four apart around residue i. */
static int shape_at(const Chain *chain, int i) {
    static const float HELIX[] = {5.45f, 5.18f, 6.37f}, STRAND[] = {6.1f, 10.4f, 13};
    static const float HELIX_SLACK = 2.1f, STRAND_SLACK = 1.42f, WIDEST_TURN = 8;
    if (i < 2 || i + 2 >= chain->length)
        return SHAPE_OTHER;
    bool helix = true, strand = true;
    for (int apart = 2; apart <= 4; apart++)
        for (int first = i - 2; first + apart <= i + 2; first++) {
            float distance = vec3_distance(ca(chain, first), ca(chain, first + apart));
            helix &= fabsf(distance - HELIX[apart - 2]) < HELIX_SLACK;
            strand &= fabsf(distance - STRAND[apart - 2]) < STRAND_SLACK;
        }
    bool turn = vec3_distance(ca(chain, i - 2), ca(chain, i + 2)) < WIDEST_TURN;
    return helix ? SHAPE_HELIX : strand ? SHAPE_STRAND : turn ? SHAPE_TURN : SHAPE_OTHER;
}

static void trace_set(Trace trace, int k, Vec3 point) {
    trace.x[k] = point.x, trace.y[k] = point.y, trace.z[k] = point.z;
}

static Trace trace_create(const Chain *chain, bool backwards) {
    size_t length = chain->length;
    float *block = NEW(float, 4 * length);
    Trace trace = {block, block + length, block + 2 * length, block + 3 * length};
    for (int i = 0; i < chain->length; i++) {
        int k = backwards ? chain->length - 1 - i : i;
        trace_set(trace, k, ca(chain, i));
        trace.shape[k] = (float)shape_at(chain, i);
    }
    return trace;
}

/* Where the table keeps the pair of residues i and j. */
static size_t cell(const Aligner *aligner, int i, int j) {
    int n = aligner->a->length, m = aligner->b->length;
    return (size_t)(i + j) * MIN(n, m) + i - MAX(0, i + j - m + 1);
}

/* Needleman and Wunsch's table. A gap costs its opening only, and none at the starts. Entry i + 1 of an
 * antidiagonal is residue i's; `opened` is the value from which a gap would go on. */
WIDE_FUNCTION static void fill_table(Aligner *aligner, Worth worth) {
    int n = aligner->a->length, m = aligner->b->length;
    memset(aligner->values, 0, 5 * (n + 1) * sizeof(float));
    Trace a = aligner->fixed, b = aligner->moved;
    float scale = worth.scale * worth.scale, nearness = worth.nearness * scale;
    float likeness = worth.likeness, opening = worth.gap_opening;
    for (int sum = 0; sum < n + m - 1; sum++) {
        float *now = aligner->values + sum % 3 * (n + 1), *older = aligner->values + (sum + 1) % 3 * (n + 1);
        float *opened = aligner->values + (3 + sum % 2) * (n + 1),
              *last = aligner->values + (4 - sum % 2) * (n + 1);
        int first = MAX(0, sum - m + 1), end = MIN(n, sum + 1), offset = m - 1 - sum;
        uint8_t *steps = aligner->steps + cell(aligner, first, sum - first);
#pragma omp simd
        for (int i = first; i < end; i++) {
            float x = a.x[i] - b.x[i + offset], y = a.y[i] - b.y[i + offset], z = a.z[i] - b.z[i + offset];
            float bonus = a.shape[i] == b.shape[i + offset] ? likeness : 0;
            float both = older[i] + bonus + nearness / (scale + x * x + y * y + z * z);
            float skip_a = last[i], skip_b = last[i + 1], gap = skip_a > skip_b ? skip_a : skip_b;
            float value = both > gap ? both : gap, cost = both < gap ? 0 : opening;
            now[i + 1] = value;
            opened[i + 1] = value + cost;
            steps[i - first] = (both < gap) * (STEP_B - (skip_a > skip_b));
        }
    }
}

/* Sets the trial to the best pairs after a motion of b. */
static void pair_up(Aligner *aligner, Motion motion, Worth worth) {
    int n = aligner->a->length, m = aligner->b->length;
    for (int j = 0; j < m; j++)
        trace_set(aligner->moved, m - 1 - j, motion_apply(motion, ca(aligner->b, j)));
    fill_table(aligner, worth);
    memset(aligner->trial, -1, n * sizeof(int));
    for (int i = n - 1, j = m - 1; i >= 0 && j >= 0;) {
        int step = aligner->steps[cell(aligner, i, j)];
        if (step == STEP_BOTH)
            aligner->trial[i] = j;
        i -= step != STEP_B;
        j -= step != STEP_A;
    }
}

static const Pairs *trial_pairs(Aligner *aligner) {
    pairs_of_chains(&aligner->pairs, aligner->a, aligner->b, aligner->trial);
    return &aligner->pairs;
}

static TmScore try_trial(Aligner *aligner) {
    TmScore score = tmscore_search(trial_pairs(aligner), aligner->search);
    if (score.tm > aligner->best_score.tm) {
        aligner->best_score = score;
        memcpy(aligner->best, aligner->trial, aligner->a->length * sizeof(int));
    }
    return score;
}

static void refine(Aligner *aligner, Motion motion) {
    static const float GAP_OPENINGS[] = {-0.6f, 0}, SETTLED = 1e-4f;
    for (int k = 0; k < COUNT(GAP_OPENINGS); k++) {
        float before = -1;
        for (int round = 0; round < MOST_ROUNDS; round++) {
            pair_up(aligner, motion, (Worth){1, aligner->search.scale, 0, GAP_OPENINGS[k]});
            TmScore score = try_trial(aligner);
            motion = score.motion;
            if (score.tm < before + SETTLED)
                break;
            before = score.tm;
        }
    }
}

static void slide(Aligner *aligner, int shift) {
    for (int i = 0; i < aligner->a->length; i++)
        aligner->trial[i] = i + shift >= 0 && i + shift < aligner->b->length ? i + shift : -1;
}

static void guess_without_gaps(Aligner *aligner) {
    int overlap = DIVIDE_UP(aligner->search.length, 2), best_shift = 0;
    float best = 0;
    for (int shift = overlap - aligner->a->length; shift <= aligner->b->length - overlap; shift++) {
        slide(aligner, shift);
        float tm = tmscore_estimate(trial_pairs(aligner), aligner->search).tm;
        if (tm > best)
            best = tm, best_shift = shift;
    }
    slide(aligner, best_shift);
    refine(aligner, try_trial(aligner).motion);
}

static void guess_by_shapes(Aligner *aligner, Worth worth) {
    pair_up(aligner, aligner->best_score.motion, worth);
    refine(aligner, try_trial(aligner).motion);
}

static float loose_scale(const Aligner *aligner) {
    return aligner->search.scale + 1.5f;
}

/* Superposes `count` residues from i and from j, and pairs the rest by that. */
static TmScore try_fragments(Aligner *aligner, int i, int j, int count) {
    aligner->pairs.count = 0;
    for (int k = 0; k < count; k++)
        pairs_add(&aligner->pairs, ca(aligner->b, j + k), ca(aligner->a, i + k));
    pair_up(aligner, superpose(&aligner->pairs, nullptr), (Worth){1, loose_scale(aligner), 0, 0});
    return tmscore_estimate(trial_pairs(aligner), aligner->search);
}

static void guess_by_fragments(Aligner *aligner, int count) {
    int n = aligner->a->length, m = aligner->b->length;
    TmScore best[FRAGMENT_GUESSES] = {};
    for (int i = 0; i + count <= n; i += DIVIDE_UP(n, FRAGMENT_STARTS))
        for (int j = 0; j + count <= m; j += DIVIDE_UP(m, FRAGMENT_STARTS)) {
            TmScore score = try_fragments(aligner, i, j, count);
            for (int k = 0; k < FRAGMENT_GUESSES; k++)
                if (score.tm > best[k].tm) {
                    TmScore displaced = best[k];
                    best[k] = score, score = displaced;
                }
        }
    for (int k = 0; k < FRAGMENT_GUESSES && best[k].tm > 0; k++)
        refine(aligner, best[k].motion);
}

static void drop_distant(Aligner *aligner) {
    TmSearch full = aligner->search;
    full.stride = 1;
    pairs_of_chains(&aligner->pairs, aligner->a, aligner->b, aligner->best);
    Motion motion = tmscore_search(&aligner->pairs, full).motion;
    for (int i = 0; i < aligner->a->length; i++) {
        int j = aligner->best[i];
        if (j >= 0 && vec3_distance(motion_apply(motion, ca(aligner->b, j)), ca(aligner->a, i)) > full.cutoff)
            aligner->best[i] = -1;
    }
}

void tmalign_chains(const Chain *a, const Chain *b, int *partner) {
    int shorter = MIN(a->length, b->length);
    Aligner aligner = {
        .a = a,
        .b = b,
        .fixed = trace_create(a, false),
        .moved = trace_create(b, true),
        .search = {shorter, tmscore_scale(shorter) + 0.8f, 1.5f * powf((float)shorter, 0.3f) + 3.5f,
                   QUICK_STRIDE},
        .pairs = pairs_create(shorter),
        .values = NEW(float, 5 * (a->length + 1)),
        .steps = NEW(uint8_t, (size_t)(a->length + b->length) * shorter),
        .trial = NEW(int, a->length),
        .best = memset(partner, -1, a->length * sizeof(int)),
    };
    guess_without_gaps(&aligner);
    guess_by_shapes(&aligner, (Worth){0, 1, 1, -1});
    guess_by_fragments(&aligner, CLAMP(shorter / 3, 1, 20));
    guess_by_fragments(&aligner, CLAMP(shorter / 2, 1, 100));
    guess_by_shapes(&aligner, (Worth){1, loose_scale(&aligner), 0.5f, -1});
    drop_distant(&aligner);
    free(aligner.trial);
    free(aligner.steps);
    free(aligner.values);
    pairs_destroy(&aligner.pairs);
    free(aligner.moved.x);
    free(aligner.fixed.x);
}

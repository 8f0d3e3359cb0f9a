#include "protein/threading.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protein/align.h"
#include "protein/superpose.h"

static const float CHANCE_AGREEMENT = 0.35f;    /* a distance that earns less counts against the alignment */
static const float LONGEST_PEPTIDE_BOND = 2.5f; /* Å: beyond it, residues are missing, and a gap is free */
static const float MEMORY = 0.35f;              /* the share of the last round's scores in the next's */

/* One query against one template. */
typedef struct {
    const Query *query;
    const Template *template;
    int rows, columns;
    bool with_geometry;
    float *distances; /* the template's */
    float *own;       /* [rows, columns]: what each pairing scores by itself */
    float *opening;   /* [columns]: of a gap after each of the template's residues */
} Board;

static Board board_create(const Query *query, const Template *template, bool with_geometry) {
    Board b = {query, template, query->chain.length, template->length, .with_geometry = with_geometry};
    float *by_state = NEW(float, RESIDUE_STATES *b.columns),
          *by_kind = b.own = NEW(float, (size_t)b.rows *b.columns);
    b.opening = NEW(float, b.columns);
    for (int a = 0; a < b.columns; a++) {
        bool broken =
            a + 1 < b.columns && vec3_distance(template_atom(template, a, SLOT_C),
                                               template_atom(template, a + 1, SLOT_N)) > LONGEST_PEPTIDE_BOND;
        b.opening[a] = broken ? ALIGN_GAP_EXTEND : ALIGN_GAP_OPEN;
        for (int state = 0; with_geometry && state < RESIDUE_STATES; state++)
            by_state[state * b.columns + a] = template_state_score(state, template->symbols[a] / RESIDUE_KINDS);
    }
    for (int i = 0; i < b.rows; i++, by_kind += b.columns)
        for (int a = 0, state = with_geometry ? query->states[i] : 0; a < b.columns; a++)
            by_kind[a] = query->profile[i][template_kind(template, a)] + by_state[state * b.columns + a];
    free(by_state);
    if (with_geometry)
        template_distances(template, b.distances = NEW(float, (size_t)b.columns *b.columns));
    return b;
}

static void board_destroy(Board *b) {
    free(b->distances);
    free(b->own);
    free(b->opening);
}

/* What a gap costs between two pairs (i, a) and (j, b), each the next after the other. */
static float gap_cost(const Board *b, int skipped_rows, int a, int skipped_columns) {
    return (skipped_rows ? b->opening[a] + ALIGN_GAP_EXTEND * (float)(skipped_rows - 1) : 0) +
           (skipped_columns ? ALIGN_GAP_OPEN + ALIGN_GAP_EXTEND * (float)(skipped_columns - 1) : 0);
}

/* One row of Smith-Waterman with affine gaps. `paired` is the best that ends by pairing (i, a); `before` and
 * `after` hold the best that any next pair can build on, without and with this row, from index 1. */
WIDE_FUNCTION static float advance(const Board *b, const float *scores, const float *before,
                                   float *restrict paired, float *restrict skipping, float *restrict after) {
    int columns = b->columns;
    for (int a = 0; a < columns; a++) {
        paired[a] = before[a] + scores[a];
        after[a + 1] = MAX(MAX(paired[a], skipping[a]), 0);
        skipping[a] = MAX(skipping[a] - ALIGN_GAP_EXTEND, paired[a] - b->opening[a]);
    }
    float best = 0, reach = 0; /* the latter: the best so far, plus the extensions up to its column */
    for (int a = 0; a < columns; a++) {
        float own = after[a + 1], ramp = (float)(ALIGN_GAP_EXTEND * a);
        after[a + 1] = MAX(own, reach - ramp - (ALIGN_GAP_OPEN - ALIGN_GAP_EXTEND));
        reach = MAX(reach, own + ramp);
        best = MAX(best, own);
    }
    return best;
}

/* Finds the pair before (i, a) in the best alignment; false if that starts there. Gaps are rare, so they are
 * searched for, and not recorded on the way. */
static bool step_back(const Board *b, const float *paired, const float *scores, int *i, int *a) {
    static const float ROUNDING = 0.01f;
    float wanted = paired[(size_t)*i * b->columns + *a] - scores[(size_t)*i * b->columns + *a] - ROUNDING;
    for (int j = *i - 1; wanted > 0 && j >= 0; j--)
        for (int c = *a - 1; c >= 0; c--)
            if (paired[(size_t)j * b->columns + c] - gap_cost(b, *i - j - 1, c, *a - c - 1) >= wanted)
                return *i = j, *a = c, true;
    return false;
}

static void align_locally(const Board *b, const float *scores, int *partner) {
    size_t columns = b->columns;
    float *paired = NEW(float, b->rows *columns), *lines = NEW(float, 3 * (columns + 1)), best = 0;
    int i = -1, a = 0;
    for (int row = 0; row < b->rows; row++) {
        float *before = lines + (1 + row % 2) * (columns + 1), *after = lines + (2 - row % 2) * (columns + 1);
        float most = advance(b, scores + row * columns, before, paired + row * columns, lines, after);
        if (most > best)
            best = most, i = row;
        partner[row] = -1;
    }
    for (int c = 0; i >= 0 && c < b->columns; c++)
        a = paired[i * columns + c] > paired[i * columns + a] ? c : a;
    for (bool going = i >= 0; going; going = step_back(b, paired, scores, &i, &a))
        partner[i] = a;
    free(lines);
    free(paired);
}

static inline float earned(Restraint r, float distance) {
    return MAX(r.weight - r.slope * fabsf(distance - r.distance), 0);
}

/* Moves row i's scores towards what each pairing earns beside the alignment's other pairs. */
WIDE_FUNCTION static void rescore_row(const Board *b, const int *partner, int i, float memory,
                                      float *restrict scores, float *restrict sums) {
    const Query *query = b->query;
    int columns = b->columns;
    float chance = 0;
    memcpy(sums, b->own + (size_t)i * columns, columns * sizeof *sums);
    for (int k = query->first_restraint[i]; k < query->first_restraint[i + 1]; k++) {
        Restraint r = query->restraints[k];
        if (partner[r.other] < 0)
            continue;
        const float *distances = b->distances + (size_t)partner[r.other] * columns;
        for (int a = 0; a < columns; a++)
            sums[a] += earned(r, distances[a]);
        chance += CHANCE_AGREEMENT * r.weight;
    }
    for (int a = 0; a < columns; a++)
        scores[a] = memory * scores[a] + (1 - memory) * (sums[a] - chance);
}

static void evaluate(const Board *b, Threading *t) {
    const Query *query = b->query;
    float gained = 0, possible = 0;
    t->score = 0;
    for (int i = 0, last = -1; i < b->rows; i++) {
        int a = t->partner[i];
        if (a < 0)
            continue;
        t->score += b->own[(size_t)i * b->columns + a];
        t->score -= last < 0 ? 0 : gap_cost(b, i - last - 1, t->partner[last], a - t->partner[last] - 1);
        last = i;
        for (int k = b->with_geometry ? query->first_restraint[i] : 0;
             b->with_geometry && k < query->first_restraint[i + 1]; k++) {
            Restraint r = query->restraints[k];
            if (t->partner[r.other] >= 0) {
                gained += earned(r, b->distances[(size_t)a * b->columns + t->partner[r.other]]);
                possible += r.weight;
            }
        }
    }
    t->score += (gained - CHANCE_AGREEMENT * possible) / 2; /* each pair was seen from both ends */
    t->agreement = possible > 0 ? gained / possible : 0;
}

static void refine(const Board *b, Threading *best, int rounds) {
    size_t bytes = b->rows * sizeof(int);
    Threading now = {.partner = memcpy(NEW(int, b->rows), best->partner, bytes)};
    float *scores = NEW(float, (size_t)b->rows * b->columns), *sums = NEW(float, b->columns);
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < b->rows; i++)
            rescore_row(b, now.partner, i, round ? MEMORY : 0, scores + (size_t)i * b->columns, sums);
        align_locally(b, scores, now.partner);
        evaluate(b, &now);
        if (now.score > best->score)
            *best = (Threading){memcpy(best->partner, now.partner, bytes), now.score, now.agreement};
    }
    free(sums);
    free(scores);
    free(now.partner);
}

static Threading thread(const Query *query, const Template *template, bool with_geometry, int rounds) {
    Board b = board_create(query, template, with_geometry);
    Threading t = {.partner = NEW(int, b.rows)};
    align_locally(&b, b.own, t.partner);
    evaluate(&b, &t);
    if (with_geometry)
        refine(&b, &t, rounds);
    board_destroy(&b);
    return t;
}

Threading threading_by_profile(const Query *query, const Template *template) {
    return thread(query, template, false, 0);
}

Threading threading_align(const Query *query, const Template *template, int rounds) {
    return thread(query, template, query->states, rounds);
}

Threading threading_adopt(const Query *query, const Template *template, int *partner) {
    Board b = board_create(query, template, query->states);
    Threading t = {.partner = partner};
    evaluate(&b, &t);
    board_destroy(&b);
    return t;
}

#include "protein/tmscore.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"

enum { FRAGMENT_LENGTHS = 6, SHORTEST_FRAGMENT = 4, MOST_FITS = 21, QUICK_FITS = 3, FEWEST_FITTED = 3 };
enum { GDT_LIMITS = 4 }; /* 1, 2, 4 and 8 Å */

static const float LEAST_SCALE = 0.5f, LEAST_REACH = 4.5f, MOST_REACH = 8, REACH_STEP = 0.5f;

typedef struct {
    const Pairs *pairs;
    TmSearch search;
    float *squared, *chosen;
    TmScore best;
    int most_within[GDT_LIMITS];

    /* Most starts soon reach a set of pairs that an earlier one went through, and would only repeat it. A set
     * is known by the sum of its pairs' random keys. */
    uint32_t *keys, *seen;
    uint32_t slots;
} Climb;

float tmscore_scale(int length) {
    return fmaxf(1.24f * cbrtf((float)length - 15) - 1.8f, LEAST_SCALE);
}

WIDE_FUNCTION static void judge(Climb *climb, Motion motion) {
    superpose_squared_distances(climb->pairs, motion, climb->squared);
    const float *squared = climb->squared;
    float scale = climb->search.scale * climb->search.scale,
          cutoff = climb->search.cutoff * climb->search.cutoff;
    float sum = 0;
    int one = 0, two = 0, four = 0, eight = 0;
#pragma omp simd reduction(+ : sum, one, two, four, eight)
    for (int k = 0; k < climb->pairs->count; k++) {
        sum += (squared[k] <= cutoff ? scale : 0) / (scale + squared[k]);
        one += squared[k] <= 1, two += squared[k] <= 4, four += squared[k] <= 16, eight += squared[k] <= 64;
    }
    const int within[GDT_LIMITS] = {one, two, four, eight};
    for (int limit = 0; limit < GDT_LIMITS; limit++)
        climb->most_within[limit] = MAX(climb->most_within[limit], within[limit]);
    if (sum >= climb->best.tm)
        climb->best = (TmScore){.tm = sum, .motion = motion};
}

WIDE_FUNCTION static int choose_within(Climb *climb, float reach, uint32_t *key) {
    const float *restrict squared = climb->squared;
    const uint32_t *restrict keys = climb->keys;
    float *restrict chosen = climb->chosen;
    uint32_t sum = 0;
    int count = 0;
    for (int k = 0, pairs = climb->pairs->count; k < pairs; k++) {
        int close = squared[k] < reach * reach;
        chosen[k] = (float)close;
        count += close;
        sum += keys[k] & -(uint32_t)close;
    }
    *key = sum;
    return count;
}

/* Picks the pairs for the next fit; false if they have been fitted before. */
static bool choose(Climb *climb, float reach) {
    uint32_t key;
    while (choose_within(climb, reach, &key) < MIN(FEWEST_FITTED, climb->pairs->count) && isfinite(reach))
        reach += reach < 100 * REACH_STEP ? REACH_STEP : reach;
    uint32_t *slot = &climb->seen[key % climb->slots];
    bool fresh = *slot != key;
    *slot = key;
    return fresh;
}

/* Fits a fragment, and then again and again the pairs that the last fit brought close. */
static void climb_from(Climb *climb, int first, int count, int fits) {
    float reach = CLAMP(climb->search.scale, LEAST_REACH, MOST_REACH);
    Pairs fragment = pairs_part(climb->pairs, first, count);
    judge(climb, superpose(&fragment, nullptr));
    for (int fit = 1; fit < fits && choose(climb, fit == 1 ? reach - 1 : reach + 1); fit++)
        judge(climb, superpose(climb->pairs, climb->chosen));
}

static Climb climb_create(const Pairs *pairs, TmSearch search, int starts) {
    Climb climb = {pairs, search, NEW(float, 2 * pairs->count), .slots = 8 * starts};
    climb.chosen = climb.squared + pairs->count;
    climb.keys = NEW(uint32_t, pairs->count + climb.slots);
    climb.seen = climb.keys + pairs->count;
    for (int k = 0; k < pairs->count; k++)
        climb.keys[k] = (uint32_t)random_bits(0, k);
    return climb;
}

static TmScore climb_finish(Climb *climb) {
    TmScore score = climb->best;
    score.paired = climb->pairs->count;
    score.tm /= (float)climb->search.length;
    for (int limit = 0; limit < GDT_LIMITS; limit++)
        score.gdt_ts += (float)climb->most_within[limit] / (float)(GDT_LIMITS * climb->search.length);
    free(climb->squared);
    free(climb->keys);
    return score;
}

TmScore tmscore_search(const Pairs *pairs, TmSearch search) {
    Climb climb = climb_create(pairs, search, FRAGMENT_LENGTHS * (pairs->count / search.stride + 2));
    int shortest = MIN(SHORTEST_FRAGMENT, pairs->count);
    for (int level = 0, count = -1; count != shortest; level++) {
        count = level + 1 < FRAGMENT_LENGTHS ? MAX(pairs->count >> level, shortest) : shortest;
        int last = pairs->count - count;
        for (int first = 0; first < last + search.stride; first += search.stride)
            climb_from(&climb, MIN(first, last), count, MOST_FITS);
    }
    return climb_finish(&climb);
}

TmScore tmscore_estimate(const Pairs *pairs, TmSearch search) {
    Climb climb = climb_create(pairs, search, 1);
    climb_from(&climb, 0, pairs->count, QUICK_FITS);
    return climb_finish(&climb);
}

TmScore tmscore_chains(const Chain *native, const Chain *model, const int *partner) {
    Pairs pairs = pairs_create(native->length);
    pairs_of_chains(&pairs, native, model, partner);
    TmScore score =
        tmscore_search(&pairs, (TmSearch){native->length, tmscore_scale(native->length), INFINITY, 1});
    score.rmsd = superpose_rmsd(&pairs);
    pairs_destroy(&pairs);
    return score;
}

#include "protein/search.h"

#include <parasail.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protein/align.h"
#include "protein/tmalign.h"
#include "protein/tmscore.h"

/* How many templates pass each step. The second is for a query of up to SHORT_QUERY residues, and falls with
 * the length beyond. */
enum { BY_PROFILE = 40, BY_STATES = 800, LEAST_BY_STATES = 200, SHORT_QUERY = 150, FINALISTS = 40 };
enum { FIRST_ROUNDS = 2, FILTER_SCALE = 2 }; /* the filter scores in quarter bits */

/* What makes a hit convincing. The figures for a first pass were chosen on CAMEO's tuning third. */
static const double MOST_EXPECTED = 1e-3, FAIR_CHANCE = 3e-5; /* in the library; of one chain */
static const float SURE_AGREEMENT = 0.6f, FAIR_AGREEMENT = 0.5f, LEAST_SCORE = 20, SCORE_PER_RESIDUE = 1.5f;
static const float LEAST_NATIVE_TM = 0.4f, NEARLY_AS_GOOD = 0.7f;
enum { LEAST_PAIRED = 20, LARGE_DOMAIN = 300 };

static const float LENGTH_BIAS = 6; /* half bits that an unrelated template gains from being e times as long */

void search_destroy_hits(Hits *hits) {
    for (int k = 0; k < hits->count; k++)
        free(hits->items[k].threading.partner);
    free(hits->items);
    *hits = (Hits){};
}

Hit search_hit(const Query *query, const Template *template, Threading threading, int64_t searched) {
    Hit hit = {template, threading, .paired = 0};
    for (int i = 0; i < query->chain.length; i++) {
        int a = threading.partner[i];
        hit.paired += a >= 0;
        hit.identical += a >= 0 && template_kind(template, a) == query->chain.residues[i].kind;
    }
    Threading plain = threading_by_profile(query, template);
    hit.expect = align_expect(plain.score, query->chain.length, (double)searched);
    free(plain.partner);
    return hit;
}

Hit search_hit_by_native(const Query *query, const Template *template, const Chain *native, int64_t searched) {
    Chain known = {.residues = NEW(Residue, native->length)}, other = template_chain(template);
    int *partner = NEW(int, native->length), *of_known = NEW(int, native->length);
    for (int i = 0; i < native->length; i++)
        if (chain_has_atom(&native->residues[i], SLOT_CA))
            known.residues[known.length++] = native->residues[i];
    tmalign_chains(&known, &other, of_known);
    for (int i = 0, k = 0; i < native->length; i++)
        partner[i] = chain_has_atom(&native->residues[i], SLOT_CA) ? of_known[k++] : -1;
    Hit hit = search_hit(query, template, threading_adopt(query, template, partner), searched);
    hit.threading.score = tmscore_chains(&known, &other, of_known).tm;
    free(of_known);
    chain_destroy(&other);
    chain_destroy(&known);
    return hit;
}

bool search_is_convincing(const Search *search, const Query *query, const Hit *hit) {
    const Threading *t = &hit->threading;
    int length = query->chain.length;
    if (search->native)
        return t->score >= LEAST_NATIVE_TM && hit->paired;
    bool has_fold = t->agreement >= SURE_AGREEMENT &&
                    t->score >= LEAST_SCORE + SCORE_PER_RESIDUE * (float)MIN(length, LARGE_DOMAIN);
    return hit->paired >= MIN(LEAST_PAIRED, MIN(length, hit->template->length) / 2) &&
           (hit->expect <= MOST_EXPECTED || has_fold);
}

/* Neither the sequence nor the first pass would do alone. */
static bool is_likely(const Search *search, const Library *library, const Hit *hit) {
    return !search->native && hit->paired >= LEAST_PAIRED && hit->threading.agreement >= FAIR_AGREEMENT &&
           hit->expect <= FAIR_CHANCE * (double)library->count;
}

bool search_is_too_alike(const Search *search, const Hit *hit) {
    return hit->identical > search->most_identity * hit->paired;
}

typedef struct {
    int index;
    float score;
} Candidate;

static int best_candidate_first(const void *first, const void *second) {
    const Candidate *a = first, *b = second;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score) : a->index - b->index;
}

/* Smith-Waterman on the symbols, by parasail. Gives the whole library, best first, for free(). */
static Candidate *filter(const Library *library, const Query *query, bool with_states) {
    int length = query->chain.length, mapper[UINT8_MAX + 1], *scores = NEW(int, length *TEMPLATE_SYMBOLS);
    char alphabet[TEMPLATE_SYMBOLS + 1] = {(char)TEMPLATE_SYMBOLS}; /* a string, so another byte stands for 0 */
    for (int symbol = 1; symbol < TEMPLATE_SYMBOLS; symbol++)
        alphabet[symbol] = (char)symbol;
    parasail_matrix_t matrix = {"query",
                                scores,
                                mapper,
                                TEMPLATE_SYMBOLS,
                                .type = PARASAIL_MATRIX_TYPE_PSSM,
                                .length = length,
                                .alphabet = alphabet};
    for (int symbol = 0; symbol < COUNT(mapper); symbol++)
        mapper[symbol] = symbol % TEMPLATE_SYMBOLS;
    for (int k = 0; k < length * TEMPLATE_SYMBOLS; k++) {
        scores[k] = (int)lrintf(
            FILTER_SCALE * query_symbol_score(query, k / TEMPLATE_SYMBOLS, k % TEMPLATE_SYMBOLS, with_states));
        matrix.max = MAX(matrix.max, scores[k]);
        matrix.min = MIN(matrix.min, scores[k]);
    }
    char *blank = NEW(char, length + 1); /* a position-specific matrix needs no letters */
    parasail_profile_t *profile = parasail_profile_create_sat(blank, length, &matrix);
    Candidate *candidates = NEW(Candidate, library->count);
#pragma omp parallel for schedule(dynamic, 64)
    for (int k = 0; k < library->count; k++) {
        const Template *t = &library->templates[k];
        parasail_result_t *result =
            parasail_sw_striped_profile_sat(profile, (const char *)t->symbols, t->length,
                                            FILTER_SCALE * ALIGN_GAP_OPEN, FILTER_SCALE * ALIGN_GAP_EXTEND);
        int score = parasail_result_is_saturated(result) ? INT16_MAX : parasail_result_get_score(result);
        candidates[k] = (Candidate){k, (float)score / FILTER_SCALE -
                                           (with_states ? LENGTH_BIAS * logf((float)t->length) : 0)};
        parasail_result_free(result);
    }
    parasail_profile_free(profile);
    free(blank);
    free(scores);
    qsort(candidates, library->count, sizeof *candidates, best_candidate_first);
    return candidates;
}

/* Marks the first `wanted` candidates. Those that are too alike are passed over here, or a large family could
 * fill the list with them. */
static void shortlist(const Library *library, const Query *query, const Search *search,
                      const Candidate *candidates, int wanted, bool *listed) {
    for (int k = 0; wanted && k < library->count; k++) {
        const Template *template = &library->templates[candidates[k].index];
        Hit hit = {};
        if (search->most_identity < 1)
            hit = search_hit(query, template, threading_by_profile(query, template), library->residues);
        if (hit.expect > MOST_EXPECTED || !search_is_too_alike(search, &hit)) {
            listed[candidates[k].index] = true;
            wanted--;
        }
        free(hit.threading.partner);
    }
}

/* Marks the best by a short threading of those that the filter passes. */
static void shortlist_by_geometry(const Library *library, const Query *query, const Search *search,
                                  bool *listed) {
    int count = CLAMP(BY_STATES * SHORT_QUERY / query->chain.length, LEAST_BY_STATES, BY_STATES);
    count = MIN(count, library->count);
    Candidate *candidates = filter(library, query, true);
#pragma omp parallel for schedule(dynamic)
    for (int k = 0; k < count; k++) {
        Threading threading = threading_align(query, &library->templates[candidates[k].index], FIRST_ROUNDS);
        candidates[k].score = threading.score;
        free(threading.partner);
    }
    qsort(candidates, count, sizeof *candidates, best_candidate_first);
    shortlist(library, query, search, candidates, FINALISTS, listed);
    free(candidates);
}

static int best_hit_first(const void *first, const void *second) {
    const Hit *a = first, *b = second;
    float lead = a->threading.score - b->threading.score;
    return lead != 0 ? (lead < 0) - (lead > 0) : (a->template > b->template) - (a->template < b->template);
}

/* A hit is worth adding if it is nearly as good as each that is taken, or covers another part of the query. */
static bool adds_to(const Hits *taken, const Hit *hit, int length) {
    for (const Hit *other = taken->items; other < taken->items + taken->count; other++) {
        int shared = 0;
        for (int i = 0; i < length; i++)
            shared += hit->threading.partner[i] >= 0 && other->threading.partner[i] >= 0;
        if (2 * shared > hit->paired && hit->threading.score < NEARLY_AS_GOOD * other->threading.score)
            return false;
    }
    return true;
}

static Hits finalists(const Library *library, const Query *query, const Search *search) {
    bool *listed = NEW(bool, library->count);
    Candidate *candidates = filter(library, query, false);
    shortlist(library, query, search, candidates, BY_PROFILE, listed);
    if (query->states)
        shortlist_by_geometry(library, query, search, listed);
    Hits all = {};
    for (int k = 0; k < library->count; k++)
        if (listed[k])
            *APPEND(all.items, all.count) = (Hit){.template = &library->templates[k]};
#pragma omp parallel for schedule(dynamic)
    for (int k = 0; k < all.count; k++) {
        const Template *t = all.items[k].template;
        all.items[k] = search->native ? search_hit_by_native(query, t, search->native, library->residues)
                                      : search_hit(query, t, threading_align(query, t, THREADING_ROUNDS),
                                                   library->residues);
    }
    if (all.count)
        qsort(all.items, all.count, sizeof(Hit), best_hit_first);
    free(candidates);
    free(listed);
    return all;
}

void search_library(const Library *library, const Query *query, const Search *search, Hits *hits) {
    Hits all = finalists(library, query, search);
    for (Hit *hit = all.items; hit < all.items + all.count && hits->count < search->most_hits; hit++) {
        if ((search_is_convincing(search, query, hit) || is_likely(search, library, hit)) &&
            !search_is_too_alike(search, hit) && adds_to(hits, hit, query->chain.length)) {
            *APPEND(hits->items, hits->count) = *hit;
            hit->threading.partner = nullptr;
        }
    }
    search_destroy_hits(&all);
}

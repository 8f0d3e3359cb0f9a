#include "training/kinship.h"

#include <parasail.h>
#include <parasail/matrices/blosum62.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "protein/align.h"

static const double MOST_EXPECTED = 1e-4; /* for one pair of sequences */

/* A shared purification tag is no kinship: the alignment must span this share of the shorter, or so many. */
static const double LEAST_COVERED = 0.4, ENOUGH_ALIGNED = 40;

enum {
    WORD = 4,
    WORDS = RESIDUE_UNKNOWN * RESIDUE_UNKNOWN * RESIDUE_UNKNOWN * RESIDUE_UNKNOWN,
    CANDIDATES = 32 /* the founders that a sample is aligned with: those that share most words */
};

static parasail_profile_t *profile_of(const char *sequence) {
    return parasail_profile_create_sat(sequence, (int)strlen(sequence), &parasail_blosum62);
}

static int aligned_length(const char *sequence, int length, const Sample *sample) {
    parasail_result_t *result = parasail_sw_stats_scan_32(sequence, length, sample->sequence, sample->length,
                                                          ALIGN_GAP_OPEN, ALIGN_GAP_EXTEND, &parasail_blosum62);
    int aligned = parasail_result_get_length(result);
    parasail_result_free(result);
    return aligned;
}

static bool resembles(const parasail_profile_t *profile, const Sample *sample) {
    parasail_result_t *result = parasail_sw_striped_profile_sat(profile, sample->sequence, sample->length,
                                                                ALIGN_GAP_OPEN, ALIGN_GAP_EXTEND);
    bool significant = parasail_result_is_saturated(result) ||
                       align_expect(result->score, profile->s1Len, sample->length) < MOST_EXPECTED;
    parasail_result_free(result);
    double needed = MIN(LEAST_COVERED * MIN(profile->s1Len, sample->length), ENOUGH_ALIGNED);
    return (significant && aligned_length(profile->s1, profile->s1Len, sample) >= needed) ||
           text_equal(profile->s1, sample->sequence);
}

void kinship_mark(const char *sequence, Samples samples, bool *alike) {
    parasail_profile_t *profile = profile_of(sequence);
    resembles(profile,
              &(Sample){(char *)sequence, .length = profile->s1Len}); /* parasail picks its kernels once */
#pragma omp parallel for schedule(dynamic, 64)
    for (int k = 0; k < samples.count; k++)
        alike[k] = alike[k] || resembles(profile, &samples.items[k]);
    parasail_profile_free(profile);
}

/* The number of the word at `letters`, or -1 if it has an X. */
static int word_at(const char *letters) {
    int word = 0;
    for (int k = 0; k < WORD && word >= 0; k++)
        word = letters[k] == 'X' ? -1 : word * RESIDUE_UNKNOWN + residue_kind(letters[k]);
    return word;
}

typedef struct {
    int *founders, count;
} Holders;

typedef struct {
    Sample **founders;
    int count;
    Holders *holders; /* of each word */
    float *shared;    /* with the sample in hand, for each founder */
} Clusters;

static const Sample *find_founder(Clusters *clusters, const Sample *sample) {
    float *shared = clusters->shared;
    memset(shared, 0, clusters->count * sizeof *shared);
    for (int i = 0; i + WORD <= sample->length; i++) {
        int word = word_at(sample->sequence + i);
        for (int k = 0; word >= 0 && k < clusters->holders[word].count; k++)
            shared[clusters->holders[word].founders[k]]++;
    }
    int best[CANDIDATES + 1], count = 0;
    for (int k = 0; k < clusters->count; k++) { /* a long founder shares many by chance */
        shared[k] /= sqrtf((float)clusters->founders[k]->length);
        int place = count;
        for (; place > 0 && shared[best[place - 1]] < shared[k]; place--)
            best[place] = best[place - 1];
        best[place] = k;
        count = MIN(count + 1, CANDIDATES);
    }
    parasail_profile_t *profile = profile_of(sample->sequence);
    int rank = 0;
    while (rank < count && !resembles(profile, clusters->founders[best[rank]]))
        rank++;
    parasail_profile_free(profile);
    return rank < count ? clusters->founders[best[rank]] : nullptr;
}

static void found(Clusters *clusters, Sample *sample) {
    for (int i = 0; i + WORD <= sample->length; i++) {
        int word = word_at(sample->sequence + i);
        Holders *holders = &clusters->holders[MAX(word, 0)];
        if (word >= 0 && (!holders->count || holders->founders[holders->count - 1] != clusters->count))
            *APPEND(holders->founders, holders->count) = clusters->count;
    }
    clusters->founders[clusters->count++] = sample;
}

/* Those that have a cluster first, so that the others can join them. */
static int by_precedence(const void *a, const void *b) {
    const Sample *x = a, *y = b;
    return (x->cluster < 0) != (y->cluster < 0) ? (x->cluster < 0) - (y->cluster < 0)
           : x->length != y->length             ? y->length - x->length
                                                : strcmp(x->sequence, y->sequence);
}

void kinship_cluster(Samples samples) {
    qsort(samples.items, samples.count, sizeof(Sample), by_precedence);
    if (samples.items[samples.count - 1].cluster >= 0)
        return;
    Clusters clusters = {NEW(Sample *, samples.count), 0, NEW(Holders, WORDS), NEW(float, samples.count)};
    int64_t last = -1;
    for (Sample *sample = samples.items; sample < samples.items + samples.count; sample++) {
        const Sample *founder = sample->cluster < 0 ? find_founder(&clusters, sample) : nullptr;
        sample->cluster = founder               ? founder->cluster
                          : sample->cluster < 0 ? last + 1
                                                : MIN(sample->cluster, INT64_MAX / 2);
        last = MAX(last, sample->cluster);
        if (!founder)
            found(&clusters, sample);
    }
    for (int word = 0; word < WORDS; word++)
        free(clusters.holders[word].founders);
    free(clusters.founders);
    free(clusters.holders);
    free(clusters.shared);
}

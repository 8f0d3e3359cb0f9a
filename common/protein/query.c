#include "protein/query.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protein/align.h"
#include "protein/profile.h"

static const float OWN_SHARE = 0.25f; /* of the query's own residue, in a column's scores */

enum { NEAREST_RESTRAINED = 3, MOST_RESTRAINED = 160 }; /* in residues apart; of one residue */
static const float FURTHEST_RESTRAINT = 16, TOLERANCE = 3, SURE_INTERVAL = 4; /* Å */
static const float INTERVAL_SHARE =
    1.0f / 3; /* of a distance's 10% to 90% interval, which adds to the tolerance */
static const float RESTRAINT_WEIGHT = 0.5f; /* half bits */

static void score_column(const float *shares, float *scores) {
    float family[AMINO_ACIDS];
    if (profile_score_column(shares, family))
        for (int a = 0; a < AMINO_ACIDS; a++)
            scores[a] = (1 - OWN_SHARE) * family[a] + OWN_SHARE * scores[a];
}

/* A histidine tag and its linker are in thousands of unrelated structures, so matching them earns nothing. */
static void mask_tags(Query *query, const char *sequence) {
    enum { LINKER = 11 };
    static const char TAG[] = "HHHHH";
    for (const char *tag = sequence; (tag = strstr(tag, TAG)); tag++) {
        int first = (int)(tag - sequence), end = MIN(first + (int)strlen(TAG) + LINKER, query->chain.length);
        for (int i = MAX(first - LINKER, 0); i < end; i++)
            for (int a = 0; a < RESIDUE_KINDS; a++)
                query->profile[i][a] = MIN(query->profile[i][a], 0);
    }
}

static void add_restraints(Query *query, const Geometry *geometry) {
    int length = geometry->length, count = 0;
    query->first_restraint = NEW(int, length + 1);
    query->restraints = NEW(Restraint, (size_t)length * MOST_RESTRAINED);
    for (int i = 0; i < length; i++) {
        for (int j = 0; j < length && count < query->first_restraint[i] + MOST_RESTRAINED; j++) {
            int pair = i * length + j;
            float distance = template_bin_distance(geometry->planes[PLANE_DIST][pair]);
            float interval = BIN_DISTANCE_STEP * abs(geometry->planes[PLANE_DIST_HIGH][pair] -
                                                     geometry->planes[PLANE_DIST_LOW][pair]);
            float weight = RESTRAINT_WEIGHT * SURE_INTERVAL / (SURE_INTERVAL + interval);
            if (abs(i - j) >= NEAREST_RESTRAINED && distance < FURTHEST_RESTRAINT)
                query->restraints[count++] =
                    (Restraint){j, distance, weight, weight / (TOLERANCE + INTERVAL_SHARE * interval)};
        }
        query->first_restraint[i + 1] = count;
    }
}

Query query_create(const char *sequence, const float *frequencies, const Geometry *geometry) {
    Query query = {.chain = chain_create(sequence)};
    int length = query.chain.length;
    query.profile = memory_new(length, sizeof *query.profile);
    for (int i = 0; i < length; i++) {
        for (int a = 0; a < RESIDUE_KINDS; a++)
            query.profile[i][a] = (float)align_similarity(query.chain.residues[i].kind, a);
        if (frequencies)
            score_column(frequencies + i * AMINO_ACIDS, query.profile[i]);
    }
    mask_tags(&query, sequence);
    if (geometry) {
        query.states = NEW(uint8_t, length);
        template_states_of_geometry(geometry, query.states);
        add_restraints(&query, geometry);
    }
    return query;
}

void query_destroy(Query *query) {
    chain_destroy(&query->chain);
    free(query->profile);
    free(query->states);
    free(query->restraints);
    free(query->first_restraint);
}

float query_symbol_score(const Query *query, int residue, int symbol, bool with_states) {
    return query->profile[residue][symbol % RESIDUE_KINDS] +
           (with_states ? template_state_score(query->states[residue], symbol / RESIDUE_KINDS) : 0);
}

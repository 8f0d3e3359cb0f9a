/* What is known of a sequence that is to be threaded: its profile, and what a first pass predicts. */
#pragma once

#include "protein/template.h"

/* A predicted distance. A template's own distance earns `weight` there, and `slope` less for each Å off. */
typedef struct {
    int other;
    float distance, weight, slope;
} Restraint;

typedef struct {
    Chain chain;                     /* without atoms */
    float (*profile)[RESIDUE_KINDS]; /* half bits */

    /* These are nullptr without a first pass. */
    uint8_t *states;
    Restraint *restraints;
    int *first_restraint; /* [length + 1] */
} Query;

/* `frequencies` [length, AMINO_ACIDS], as from msa_profile, and `geometry` may each be nullptr. */
Query query_create(const char *sequence, const float *frequencies, const Geometry *geometry);
void query_destroy(Query *query);

/* Of one residue against one symbol, in half bits; by the profile alone unless `with_states`. */
float query_symbol_score(const Query *query, int residue, int symbol, bool with_states);

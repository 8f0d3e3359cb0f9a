/* Aligns a query to a template by its profile and by the distances that a first pass predicts. */
#pragma once

#include "protein/query.h"

typedef struct {
    int *partner;    /* each residue's in the template, or -1; for free() */
    float score;     /* half bits: the profile, the states and the distances, less the gaps */
    float agreement; /* the share of the predicted distances between aligned residues that the template has */
} Threading;

/* The best local alignment by the profile alone. */
Threading threading_by_profile(const Query *query, const Template *template);

enum { THREADING_ROUNDS = 6 }; /* more change little */

/* Starts from the profile and the states. Each round then scores every pairing by the distances that it would
 * have to the last round's pairs, and aligns again. Without a first pass it is threading_by_profile. */
Threading threading_align(const Query *query, const Template *template, int rounds);

/* Takes over an alignment that was made elsewhere, and scores it. */
Threading threading_adopt(const Query *query, const Template *template, int *partner);

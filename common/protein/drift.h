/* Whether an alignment's family is the query's own. An iterated search can wander off: a few chance hits enter
 * its profile and bring in their whole family, whose contacts then fold the query wrongly. */
#pragma once

#include "protein/msa.h"

typedef enum {
    FAMILY_OWN,
    FAMILY_REMOTE,  /* the query is unlike it, but the rows span the query, as true relatives' do */
    FAMILY_FOREIGN, /* the query is unlike it, and the rows match only a stretch, as chance hits do */
} FamilyKind;

/* For an alignment that has been weighed. */
FamilyKind drift_judge(const Msa *msa);

/* Keeps the query, and the rows that a search with the query alone would have found. */
void drift_remove(Msa *msa);

/* Joins ESM-2's opinion and an alignment's. The less sure ESM-2 is of its contacts, and the surer the
 * alignment, the more of the embedding comes from the alignment's hints. scripts/fit_fusion.py fits it. */
#pragma once

#include "networks/adapter.h"
#include "networks/contacts.h"

typedef struct {
    Tensor distant; /* by offset: 1 for the pairs whose contacts tell of a fold */
    Linear shares, single, hidden, pair;
} Fusion;

void fusion_load(Fusion *fusion, Parameters *p);
Language fusion_run(Context *c, const Fusion *fusion, Language own, Contacts family);

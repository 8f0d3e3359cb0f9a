/* The SCL's atom branch: graph convolutions over the covalent bonds, and each residue's choice among the atoms.
 */
#pragma once

#include "tensor/context.h"
#include "tensor/parameters.h"

enum { ATOMS_MOST_LAYERS = 16 };

typedef struct {
    Tensor atom, residue;
    Linear layers[ATOMS_MOST_LAYERS], query, prior;
    int layer_count;
} AtomBranch;

void atoms_load(AtomBranch *branch, Parameters *p);

/* Training draws each choice from the relaxed Bernoulli distribution, where a prediction takes its mean. */
typedef struct {
    uint64_t key;
    Tensor logits; /* is set to [1, atoms, L] */
} Choices;

/* [1, L, width]: the mean of the atoms that each residue chose. `drawn` is nullptr in a prediction. */
Tensor atoms_run(Context *c, const AtomBranch *branch, const char *sequence, Tensor node, Tensor edge,
                 Choices *drawn);

/* The folding network: a first trace from the predicted distances, then an equivariant graph network that moves
 * each residue's frame. */
#pragma once

#include "networks/scl.h"
#include "tensor/ops_graph.h"

enum { EGNN_MOST_LAYERS = 64 };

/* Messages see only invariants of the two residues' frames. */
typedef struct {
    Norm norm1, norm2, norm3;
    Linear ends, edge, message, weights, out, hidden, back, move;
} EgnnLayer;

typedef struct {
    Linear hidden, trace; /* from an edge to its CA distance, that distance's error, and its handedness */
    Linear pair;          /* or to its logits, and then those three */
    EgnnLayer layers[EGNN_MOST_LAYERS];
    int layer_count, heads, neighbours;
    Norm norm;
    Linear head, residue;
} Egnn;

typedef struct {
    Frames frames;
    Tensor residue_logits;          /* [1, L, RESIDUE_LOGITS] */
    Tensor plddt;                   /* [1, L, 1], from 0 to 100 */
    Frames after[EGNN_MOST_LAYERS]; /* each layer */
} Folded;

void egnn_load(Egnn *egnn, Parameters *p);
Tensor egnn_start(Context *c, const Egnn *egnn, Tensor edge); /* [1, L, 3] */
Folded egnn_run(Context *c, const Egnn *egnn, Features features, Tensor start);

/* [L, L, PAIR_LOGITS + TRACE_OUTPUTS] */
Tensor egnn_pair_outputs(Context *c, const Egnn *egnn, Tensor edge);

/* What relaxation reads: see op_pair_summary. */
Tensor egnn_restraints(Context *c, const Egnn *egnn, Tensor edge, Tensor low, Tensor high);

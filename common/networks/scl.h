/* Sequence-geometry collaborative learning: from a sequence and a geometry's planes to the features of each
 * residue and each pair. */
#pragma once

#include "networks/atoms.h"
#include "tensor/ops_image.h"

enum { SCL_MOST_LAYERS = 32 };

/* An edge has a symmetric half, for distance and ω, which symmetric kernels keep so, and a free half. */
typedef struct {
    Norm norm_sym, norm_asym;
    Linear conv_sym, conv_asym, to_sym, to_asym, out_sym, out_asym;
} HybridBlock;

/* A graph transformer's layer: attention along the graph's edges, which bias it and are read by it. */
typedef struct {
    Linear qkv, bias, out, hidden, back;
    Norm norm1, norm2;
} GraphLayer;

typedef struct {
    Tensor residue, offset;
    Linear outer, sym, asym, fuse;
    HybridBlock blocks[SCL_MOST_LAYERS];
    GraphLayer layers[SCL_MOST_LAYERS];
    int block_count, layer_count;
    Norm norm;
    AtomBranch atoms;
} Scl;

typedef struct {
    Tensor node, edge;
} Features;

void scl_load(Scl *scl, Parameters *p);
Features scl_run(Context *c, const Scl *scl, const char *sequence, const Planes *planes, Choices *drawn);

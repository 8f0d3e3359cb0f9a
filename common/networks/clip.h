/* CLIP's text encoder (Radford et al., 2021), with its positions interpolated as in the paper's equation 7. */
#pragma once

#include "tensor/context.h"
#include "tensor/parameters.h"

enum { CLIP_MOST_LAYERS = 64 };

typedef struct {
    Norm norm1, norm2;
    Linear query, key, value, out, expand, contract;
} ClipLayer;

/* Set the first two before loading. The embeddings stay in their record, where only a few rows are read. */
typedef struct {
    int heads;
    Activation activation;

    const Array *tokens, *positions;
    ClipLayer layers[CLIP_MOST_LAYERS];
    int layer_count;
    Norm last_norm;
} Clip;

void clip_load(Clip *clip, Parameters *p);

/* [2, T, width]: the hidden states of the empty prompt, then of the sequence's. A prompt is cut into pieces of
 * five times the trained length, each encoded alone, and T is their whole length. */
Tensor clip_run(Context *c, const Clip *clip, const char *sequence);

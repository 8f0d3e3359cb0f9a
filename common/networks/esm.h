/* ESM-2 (Lin et al., 2023), the frozen text encoder, of any size. Its caller steps it through the layers, and
 * so can use each layer's attention without keeping them all. */
#pragma once

#include "tensor/context.h"
#include "tensor/parameters.h"

enum { ESM_MOST_LAYERS = 96, ESM_EXTRA_TOKENS = 2 }; /* one token stands before the chain and one after it */

#define ESM_LAYERS "encoder.layer." /* how the names of their weights begin */

typedef struct {
    Norm attention_norm, norm;
    Linear query, key, value, attention_out, expand, contract;
} EsmLayer;

typedef struct {
    Tensor embedding;
    int layer_count, heads, head_size;
    float frequencies[WIDEST_HEAD / 2];
    EsmLayer layers[ESM_MOST_LAYERS];
    Norm last_norm;
} Esm;

typedef struct {
    Tensor x;     /* [1, L + 2, width] */
    Tensor turns; /* the positions' rotations */
} EsmState;

/* The names are Hugging Face's without "esm.", and the metadata has `heads`. */
void esm_load(Esm *esm, Parameters *p);

EsmState esm_begin(Context *c, const Esm *esm, const char *sequence);

/* `roots` [heads, L + 2, L + 2], unless it is none, receives the square root of the layer's attention. The
 * state that is given may be overwritten. */
EsmState esm_layer(Context *c, const Esm *esm, int layer, EsmState state, Tensor roots);

/* All of it at once, for training. */
typedef struct {
    Tensor hidden; /* as esm_end gives it */
    Tensor roots;  /* of every layer: [layers × heads, L + 2, L + 2] */
} EsmOutputs;

EsmOutputs esm_run(Context *c, const Esm *esm, const char *sequence);

/* The last hidden state of the residues, [1, L, width]. */
Tensor esm_end(Context *c, const Esm *esm, EsmState state);

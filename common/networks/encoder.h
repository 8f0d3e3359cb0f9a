/* The encoder: everything known about a chain, as one embedding per residue and one per pair. */
#pragma once

#include "networks/adapter.h"

enum { ENCODER_MOST_LAYERS = 32 };

typedef struct {
    Norm norm;
    Linear conv, out;
} EncoderLayer;

typedef struct {
    Linear pair, residue, query, key_value, out;
    Norm norm;
    int heads;
} TemplateAttention;

typedef struct {
    Tensor residue;
    EncoderLayer layers[ENCODER_MOST_LAYERS];
    int layer_count;
    Norm norm;
    Linear outer, contacts;
    TemplateAttention templates;
} Encoder;

/* Any of it may be none. */
typedef struct {
    Language language;
    Tensor contacts;  /* [1, L, L]: probabilities */
    Tensor templates; /* [T, L, 9]: N, CA and C */
    Tensor match;     /* [T, L, 4], as in tdf(5) */
} Evidence;

typedef struct {
    Tensor single, pair;
} Embedding;

void encoder_load(Encoder *encoder, Parameters *p);
Embedding encoder_run(Context *c, const Encoder *encoder, const char *sequence, const Evidence *evidence);

/* CLIP (Radford et al., 2021): the text encoder, with its positions interpolated as in the paper's equation 7,
 * and the image encoder that its LoRA is trained against. */
#pragma once

#include "tensor/context.h"
#include "tensor/parameters.h"

enum { CLIP_MOST_LAYERS = 64 };

typedef struct {
    Norm norm1, norm2;
    Linear query, key, value, out, expand, contract;
} ClipLayer;

/* Set the first two before loading. */
typedef struct {
    int heads;
    Activation activation;
    ClipLayer layers[CLIP_MOST_LAYERS];
    int layer_count;
} ClipStack;

/* The embeddings stay in their record, where only a few rows are read. */
typedef struct {
    ClipStack stack;
    const Array *tokens, *positions;
    Norm last_norm;
} Clip;

void clip_load(Clip *clip, Parameters *p);

/* [2, T, width]: the hidden states of the empty prompt, then of the sequence's. A prompt is cut into pieces of
 * five times the trained length, each encoded alone, and T is their whole length. */
Tensor clip_run(Context *c, const Clip *clip, const char *sequence);

/* [1, T, width]: the sequence's alone. `*end` is set to the place of the token that ends it. */
Tensor clip_run_alone(Context *c, const Clip *clip, const char *sequence, int *end);

typedef struct {
    ClipStack stack;
    Tensor class_token, positions;
    Linear patches, projection, text_projection;
    Norm first_norm, last_norm;
    int patch, side; /* in pixels */
    float sharpness; /* of the softmax over a batch */
} ClipVision;

void clip_load_vision(ClipVision *vision, Parameters *p);

/* [1, 1, width of the shared space], for a picture [side, side, 3] on the host whose values run from -1 to 1.
 */
Tensor clip_see(Context *c, const ClipVision *vision, const float *picture);

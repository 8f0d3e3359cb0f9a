/* The denoiser: a UNet with one pixel for each residue pair. Its output is the latent geometry. */
#pragma once

#include "networks/encoder.h"

enum { UNET_MOST_LEVELS = 6, UNET_MOST_BLOCKS = 32, UNET_TIME_WAVES = 8 };

constexpr double UNET_LEAST_SIGNAL = 0.02; /* alpha / sigma at the first step, which ignores its noisy image */

/* A triangle update, outgoing and incoming at once, then a 3 × 3 convolution. */
typedef struct {
    Norm norm1, norm2, norm3;
    Linear edges, gate, out1, conv, time, out2;
} Block;

typedef struct {
    Block blocks[UNET_MOST_BLOCKS];
    int count;
} Blocks;

typedef struct {
    Blocks down, up;
    Linear shrink, grow; /* to and from the next level */
} Level;

/* Each pixel of the lowest level attends to the residues. */
typedef struct {
    Norm norm;
    Linear query, key_value, out;
    int heads;
} CrossAttention;

typedef struct {
    Linear time1, time2, inputs, recycle;
    Tensor offset;
    Level levels[UNET_MOST_LEVELS];
    int level_count;
    CrossAttention cross;
    Norm norm;
} UNet;

void unet_load(UNet *unet, Parameters *p);

/* A step is these two in a row; between them the caller can let go of `previous`, the last step's latent (none
 * at the first). `signal` is alpha / sigma. The second releases `stem`, and all else made since `scope`. */
Tensor unet_stem(Context *c, const UNet *unet, Tensor noisy, double signal, Tensor pair, Tensor previous);
Tensor unet_run(Context *c, const UNet *unet, Scope scope, Tensor stem, double signal, Tensor single);

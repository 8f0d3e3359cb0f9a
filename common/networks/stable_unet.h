/* Stable Diffusion 1.x's UNet (Rombach et al., 2022), for the four maps at once. Each map has attention weights
 * of its own, which hold its LoRA, and shares the rest. A batch is each map's unconditional image and then its
 * conditional one. */
#pragma once

#include "networks/resnet.h"
#include "protein/bins.h"

enum { STABLE_MOST_LEVELS = 6, STABLE_MOST_UNITS = 64, STABLE_BRANCHES = 2 };

typedef struct {
    Linear query, key, value, out;
} StableAttention;

typedef struct {
    GroupNorm norm;
    Linear in, gate, value, contract, out;
    Norm norm1, norm2, norm3;
    StableAttention self[MAPS], cross[MAPS];
    int heads; /* 0 where there is no transformer */
} Transformer;

/* The network is a row of these: a residual block, and then what of the rest it has. */
typedef struct {
    char transformer_prefix[64];
    Resnet resnet;
    Transformer transformer;
    Linear resize;
    enum { UNIT_DOWN, UNIT_MIDDLE, UNIT_UP } path;
} Unit;

/* Set the first four before loading. */
typedef struct {
    int heads[STABLE_MOST_LEVELS];
    GroupNorm like;
    bool cosine_first;
    double frequency_shift;

    Linear time1, time2, first, last;
    GroupNorm last_norm;
    Unit units[STABLE_MOST_UNITS];
    int unit_count;
} StableUNet;

/* The first loads what the maps share, and the second one map's attention. */
void stable_unet_load(StableUNet *unet, Parameters *p);
void stable_unet_load_map(StableUNet *unet, Parameters *p, Plane map);

/* What every step reads of the prompt [branches, T, width]. Training has one branch. */
typedef struct {
    int branches;
    Tensor key[STABLE_MOST_UNITS][MAPS], value[STABLE_MOST_UNITS][MAPS];
} StablePrompt;

void stable_unet_read(Context *c, const StableUNet *unet, Tensor prompt, StablePrompt *read);

/* From the maps' latents to each one's prediction for each branch. */
Images stable_unet_run(Context *c, const StableUNet *unet, Images latents, int timestep,
                       const StablePrompt *prompt);

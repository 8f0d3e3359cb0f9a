/* The decoder of Stable Diffusion's VAE: from a latent to an image whose channels run from -1 to 1. */
#pragma once

#include "networks/resnet.h"

enum { VAE_MOST_RESNETS = 64 };

/* Set the first two before loading. */
typedef struct {
    GroupNorm like;
    double scaling; /* what the encoder's latents were multiplied by */

    Linear unquantise, first, last, query, key, value, out;
    GroupNorm attention_norm, last_norm;
    Resnet middle[2], resnets[VAE_MOST_RESNETS];
    Linear doubles[VAE_MOST_RESNETS]; /* what follows each, where it has outputs */
    int resnet_count;
} Vae;

void vae_load(Vae *vae, Parameters *p);
Tensor vae_run(Context *c, const Vae *vae, Tensor latent); /* one image */

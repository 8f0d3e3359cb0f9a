/* Stable Diffusion's VAE: between a latent and an image whose channels run from -1 to 1. Only training encodes.
 */
#pragma once

#include "networks/resnet.h"

enum { VAE_MOST_RESNETS = 64 };

typedef struct {
    Linear latent; /* the 1 × 1 layer on the latent's side */
    Linear first, last, query, key, value, out;
    GroupNorm attention_norm, last_norm;
    Resnet middle[2], resnets[VAE_MOST_RESNETS];
    Linear resizes[VAE_MOST_RESNETS]; /* what follows each, where it has outputs */
    int resnet_count;
} VaeHalf;

/* Set the first two before loading. */
typedef struct {
    GroupNorm like;
    double scaling; /* what the encoder's latents are multiplied by */
    VaeHalf encoder, decoder;
} Vae;

void vae_load_encoder(Vae *vae, Parameters *p);
void vae_load_decoder(Vae *vae, Parameters *p);

/* One image each. The encoder gives the mean of its distribution. */
Tensor vae_encode(Context *c, const Vae *vae, Tensor image);
Tensor vae_decode(Context *c, const Vae *vae, Tensor latent);

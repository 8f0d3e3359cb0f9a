/* Paints a latent geometry: the UNet and a sampler, over the signal levels that the UNet was trained for. */
#pragma once

#include "base/progress.h"
#include "networks/decoder.h"
#include "networks/sampler.h"
#include "networks/unet.h"
#include "tensor/ops_image.h"

typedef struct {
    SamplerKind sampler;
    int steps;
    double temperature; /* scales the starting noise; above 0 the steps also go on to a stronger signal */
    uint64_t key;       /* of the starting noise */
    Tensor noise;       /* a start of the user's own, taken as it is; or none */
    Progress *progress;
} Diffusion;

/* A sample looks sure of itself whether or not it is right. The first step ignores the noise, so its
 * distributions still say how far any sample can be trusted. */
typedef struct {
    Tensor latent;
    Planes doubt; /* above temperature 0, the first step's three planes of certainty; else none */
} Painting;

Painting diffusion_run(Context *c, const UNet *unet, const Decoder *decoder, Embedding embedding,
                       const Diffusion *diffusion);

/* Diffusion samplers, over a denoiser's predictions of the clean image x₀, whatever that image is. */
#pragma once

#include "tensor/context.h"

typedef enum {
    SAMPLER_USUAL = -1, /* in settings: the generator's own choice */
    SAMPLER_DDIM,       /* Song et al., 2021, without added noise */
    SAMPLER_DPM,        /* DPM-Solver++ (Lu et al., 2022): multistep, order 2, midpoint */
    SAMPLER_UNIPC,      /* Zhao et al., 2023: order 2, B(h) = e^h - 1 */
} SamplerKind;

#define SAMPLER_NAMES "ddim|dpm|unipc"

enum { SAMPLER_MOST_STEPS = 1000, SAMPLER_MEMORY = 3 };

/* The noisy image is alpha x₀ + sigma ε. */
typedef struct {
    double alpha, sigma;
} NoiseLevel;

/* Set the first three, and leave the rest zero. */
typedef struct {
    SamplerKind kind;
    const NoiseLevel *levels; /* one for each step, and one to end at, whose sigma may be 0 */
    int steps;

    int step;
    Tensor memory[SAMPLER_MEMORY]; /* what the caller must keep for the next step */
} Sampler;

/* From the noisy image at this step's level, and the prediction made from it, to the image at the next. */
Tensor sampler_step(Context *c, Sampler *sampler, Tensor noisy, Tensor clean);

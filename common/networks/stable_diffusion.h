/* Paints the four maps' latents with Stable Diffusion: its noise schedule, guidance and a sampler. */
#pragma once

#include "base/progress.h"
#include "networks/sampler.h"
#include "networks/stable_unet.h"

/* Which of the trained timesteps a run visits, by diffusers' names and rules. */
typedef enum { SPACING_USUAL, SPACING_LINSPACE, SPACING_LEADING, SPACING_TRAILING } Spacing;

typedef struct {
    int timesteps, offset;
    double first_beta, last_beta;
    bool scaled;     /* the roots of the betas are evenly spaced, not the betas */
    bool ends_clean; /* DDIM's last step goes to no noise, not to the first timestep's */
    bool velocity;   /* the UNet predicts v, not the noise */
    Spacing spacing; /* the usual is leading for DDIM and linspace for the others */
} Schedule;

typedef struct {
    SamplerKind sampler;
    int steps; /* fewer than the schedule's timesteps */
    double guidance;
    Progress *progress;
} Guided;

NoiseLevel stable_diffusion_level(const Schedule *schedule, int timestep);

Images stable_diffusion_run(Context *c, const StableUNet *unet, const Schedule *schedule, const Guided *run,
                            Tensor prompt, Images noise);

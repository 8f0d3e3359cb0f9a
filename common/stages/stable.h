/* A Stable Diffusion folder as a generator: its networks, and its three stages. */
#pragma once

#include "formats/checkpoint.h"
#include "formats/lora.h"
#include "networks/clip.h"
#include "networks/stable_diffusion.h"
#include "networks/vae.h"
#include "protein/pictures.h"
#include "stages/job.h"

enum { TEXT_LORA = MAPS, STABLE_LORAS }; /* the first four are the maps' */

typedef struct Stable {
    CheckpointPart text, denoiser, decoder, scheduler, own;
    Lora loras[STABLE_LORAS]; /* without a path if it is left out */
    Parameters parameters;

    Clip clip;
    StableUNet unet;
    Vae vae;
    Schedule schedule;
    int side, latent_side, steps;
    PictureBins bins;
    Record noise; /* the user's, or empty */
} Stable;

void stable_encode(Session *session, const Job *in, Job *out);
void stable_diffuse(Session *session, const Job *in, Job *out);
void stable_decode(Session *session, const Job *in, Job *out);

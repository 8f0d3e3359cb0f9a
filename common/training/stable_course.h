/* The state of STABLE_COURSE, which trains the LoRAs of a Stable Diffusion folder, or its UNet or VAE. */
#pragma once

#include "stages/model.h"
#include "stages/stable.h"
#include "training/example.h"
#include "training/trainer.h"

typedef struct {
    unsigned parts;
    Model *model;
    CheckpointPart clip;
    ClipVision vision;
    Parameters text, denoiser, vae, seeing;
} StableCourse;

/* stable_step.c */
typedef struct {
    Example example;
    float *pictures; /* [MAPS, side, side, 3] */
    int side, map;   /* the map is for the losses that take only one */
    int timestep;
    bool without_prompt;
    uint64_t noise_key;
} Drawing;

Drawing stable_step_draw(const Trainer *t, Draw draw, bool learning);
void stable_step_destroy(Drawing *drawing);
bool stable_step_run(Trainer *t, Batch *batch, Error *error);

/* stable_files.c. The output is a folder in diffusers' layout, with links to all that has not been trained. */
char *stable_files_result(const Trainer *t); /* one of the files that it will have; for free() */
bool stable_files_save(Trainer *t, Error *error);

/* A map's LoRA has variables of its own. For free(). */
char *stable_files_owner(Plane map);

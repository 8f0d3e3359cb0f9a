/* The second stage: an embedding to one sample of its latent geometry. */
#pragma once

#include "base/options.h"
#include "networks/sampler.h"
#include "protein/bins.h"
#include "stages/job.h"

enum { DEFAULT_SEED = 1, MOST_SAMPLES = 10000 };

typedef struct {
    int steps; /* 0 for the model's default */
    SamplerKind sampler;
    double temperature; /* negative for the default */
    int samples, seed;
} DiffuseSettings;

extern const Option DIFFUSE_OPTIONS[];

/* The tensor of a sampled latent that holds the first step's plane of certainty. */
const char *diffuse_doubt_name(Plane plane);

void diffuse_run(Session *session, const Job *in, Job *out);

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
    double guidance; /* 0 for the default */
    const char *noise;
} DiffuseSettings;

extern const Option DIFFUSE_OPTIONS[];

/* The tensor of a sampled latent that holds the first step's plane of certainty. */
const char *diffuse_doubt_name(Plane plane);

/* Notes how a latent was made. */
void diffuse_describe(Record *about, const DiffuseSettings *settings, SamplerKind sampler, int steps,
                      double temperature);

void diffuse_run(Session *session, const Job *in, Job *out);

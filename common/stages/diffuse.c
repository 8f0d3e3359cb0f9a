#include "stages/diffuse.h"

#include <limits.h>

#include "base/random.h"
#include "stages/stage.h"

const Option DIFFUSE_OPTIONS[] = {
    {"steps", "N", "denoising steps (default 3, or 10 with noise)", OPTION_INTEGER, SETTING(diffuse.steps),
     .least = 1, .most = SAMPLER_MOST_STEPS},
    {"sampler", SAMPLER_NAMES, "DDIM (default), DPM-Solver++ or UniPC", OPTION_CHOICE,
     SETTING(diffuse.sampler)},
    {"temperature", "T", "the starting noise (default 0, or 1 for several samples)", OPTION_REAL,
     SETTING(diffuse.temperature), .least = 0, .most = 10},
    {"samples", "N", "geometries for each sequence (default 1)", OPTION_INTEGER, SETTING(diffuse.samples),
     .least = 1, .most = MOST_SAMPLES},
    {"seed", "N", "the seed of the noise (default 1)", OPTION_INTEGER, SETTING(diffuse.seed), .least = 0,
     .most = INT_MAX},
    {0},
};

const char *diffuse_doubt_name(Plane plane) {
    static const char *const NAMES[] = {"first_dist_low", "first_dist_high", "first_sharpness"};
    return NAMES[plane - MAPS];
}

void diffuse_run(Session *s, const Job *in, Job *out) {
    Context *c = &s->context;
    const DiffuseSettings *settings = &s->settings->diffuse;
    Diffusion d = {.sampler = settings->sampler, .progress = &s->progress, .noise = job_get(c, in, "noise")};
    d.temperature = settings->temperature >= 0 ? settings->temperature : settings->samples > 1;
    d.steps = settings->steps ? settings->steps : d.temperature > 0 ? s->model->noisy_steps : s->model->steps;
    d.key = random_bits(settings->seed, record_integer(&out->about, "sample", 1));
    Embedding embedding = {.single = job_get(c, in, "single")};
    embedding.pair = job_get(c, in, "pair");
    Painting painting = diffusion_run(c, &s->model->unet, &s->model->decoder, embedding, &d);
    job_put(c, out, "latent", painting.latent, 3);
    for (Plane plane = MAPS; plane < PLANES && tensor_given(painting.doubt.plane[plane]); plane++)
        job_put(c, out, diffuse_doubt_name(plane), painting.doubt.plane[plane], 2);
    record_set_choice(&out->about, "sampler", SAMPLER_NAMES, d.sampler);
    record_set(&out->about, "steps", "%d", d.steps);
    record_set(&out->about, "temperature", "%.15g", d.temperature);
    record_set(&out->about, "seed", "%d", settings->seed);
    record_set(&out->about, "samples", "%d", settings->samples);
}

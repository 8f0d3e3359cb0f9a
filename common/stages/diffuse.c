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
    {"guidance", "G", "for Stable Diffusion: the prompt's weight (default 7.5, with 50 steps of dpm)",
     OPTION_REAL, SETTING(diffuse.guidance), .least = 1, .most = 100},
    {"noise", "FILE", "for Stable Diffusion: start from this file's one tensor", OPTION_TEXT,
     SETTING(diffuse.noise)},
    {},
};

const char *diffuse_doubt_name(Plane plane) {
    static const char *const NAMES[] = {"first_dist_low", "first_dist_high", "first_sharpness"};
    return NAMES[plane - MAPS];
}

void diffuse_describe(Record *about, const DiffuseSettings *settings, SamplerKind sampler, int steps,
                      double temperature) {
    record_set_choice(about, "sampler", SAMPLER_NAMES, sampler);
    record_set(about, "steps", "%d", steps);
    record_set(about, "temperature", "%.15g", temperature);
    record_set(about, "seed", "%d", settings->seed);
    record_set(about, "samples", "%d", settings->samples);
}

void diffuse_run(Session *s, const Job *in, Job *out) {
    Context *c = &s->context;
    const DiffuseSettings *settings = &s->settings->diffuse;
    Diffusion d = {.sampler = settings->sampler == SAMPLER_USUAL ? SAMPLER_DDIM : settings->sampler,
                   .progress = &s->progress,
                   .noise = job_get(c, in, "noise")};
    d.temperature = settings->temperature >= 0 ? settings->temperature : settings->samples > 1;
    d.steps = settings->steps ? settings->steps : d.temperature > 0 ? s->model->noisy_steps : s->model->steps;
    d.key = random_bits(settings->seed, record_integer(&out->about, "sample", 1));
    Embedding embedding = {.single = job_get(c, in, "single")};
    embedding.pair = job_get(c, in, "pair");
    Painting painting = diffusion_run(c, &s->model->unet, &s->model->decoder, embedding, &d);
    job_put(c, out, "latent", painting.latent, 3);
    for (Plane plane = MAPS; plane < PLANES && tensor_given(painting.doubt.plane[plane]); plane++)
        job_put(c, out, diffuse_doubt_name(plane), painting.doubt.plane[plane], 2);
    diffuse_describe(&out->about, settings, d.sampler, d.steps, d.temperature);
}

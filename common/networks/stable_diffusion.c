#include "networks/stable_diffusion.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "tensor/ops.h"

static int timestep_at(const Schedule *s, const Guided *run, int step) {
    bool ddim = run->sampler == SAMPLER_DDIM;
    int steps = run->steps, gaps = ddim ? steps - 1 : steps; /* the multistep solvers space one point more */
    Spacing spacing = s->spacing ? s->spacing : ddim ? SPACING_LEADING : SPACING_LINSPACE;
    int timestep = spacing == SPACING_LEADING ? (gaps - step) * (s->timesteps / (gaps + 1)) + s->offset
                   : spacing == SPACING_LINSPACE
                       ? (int)rint((gaps - step) * ((s->timesteps - 1.0) / MAX(gaps, 1)))
                       : (int)rint(s->timesteps - step * ((double)s->timesteps / steps)) - 1;
    return CLAMP(timestep, 0, s->timesteps - 1);
}

NoiseLevel stable_diffusion_level(const Schedule *s, int timestep) {
    double power = s->scaled ? 2 : 1, first = pow(s->first_beta, 1 / power),
           last = pow(s->last_beta, 1 / power), kept = 1;
    for (int t = 0; t <= timestep; t++)
        kept *= 1 - pow(first + (last - first) * t / (s->timesteps - 1), power);
    return (NoiseLevel){sqrt(kept), sqrt(1 - kept)};
}

/* The clean latent that the two branches' predictions point to. */
static Tensor predicted_clean(Context *c, const Schedule *s, double guidance, NoiseLevel level, Tensor noisy,
                              Images predicted) {
    int maps = predicted.count / STABLE_BRANCHES, size = (int)(tensor_count(noisy) / maps);
    Tensor branches = view_reshaped(predicted.x, maps, STABLE_BRANCHES, size);
    double keep = s->velocity ? level.alpha : 1 / level.alpha,
           gain = s->velocity ? -level.sigma : -level.sigma / level.alpha;
    Tensor clean =
        op_blend(c, &(Blend){.terms = {{view_reshaped(noisy, maps, 1, size), (float)keep},
                                       {view_slice(branches, 1, 0, 1), (float)(gain * (1 - guidance))},
                                       {view_slice(branches, 1, 1, 1), (float)(gain * guidance)}}});
    return view_reshaped(clean, noisy.shape[0], noisy.shape[1], noisy.shape[2]);
}

Images stable_diffusion_run(Context *c, const StableUNet *unet, const Schedule *s, const Guided *run,
                            Tensor prompt, Images noise) {
    NoiseLevel levels[SAMPLER_MOST_STEPS + 1];
    for (int step = 0; step < run->steps; step++)
        levels[step] = stable_diffusion_level(s, timestep_at(s, run, step));
    levels[run->steps] = stable_diffusion_level(s, run->sampler == SAMPLER_DDIM && !s->ends_clean ? 0 : -1);
    Sampler sampler = {run->sampler, levels, .steps = run->steps};
    Scope whole = context_scope(c);
    StablePrompt *read = NEW(StablePrompt, 1);
    stable_unet_read(c, unet, prompt, read);
    Scope scope = context_scope(c);
    Images x = noise;
    for (int step = 0; step < run->steps; step++) {
        if (context_is_live(c))
            progress_detail(run->progress, "step %d of %d", step + 1, run->steps);
        Images predicted = stable_unet_run(c, unet, x, timestep_at(s, run, step), read);
        x.x =
            sampler_step(c, &sampler, x.x, predicted_clean(c, s, run->guidance, levels[step], x.x, predicted));
        KEEP(c, scope, x.x, sampler.memory[0], sampler.memory[1], sampler.memory[2]);
    }
    free(read);
    return (Images){context_result(c, whole, x.x), x.count};
}

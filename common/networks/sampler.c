#include "networks/sampler.h"

#include <math.h>

#include "tensor/ops.h"

enum { LAST_CLEAN, EARLIER_CLEAN, LAST_NOISY };

enum { FEW_STEPS = 15 }; /* below this, DPM-Solver++ is steadier with a last step of first order */

/* The solvers' time: the log of the signal. */
static double lambda(NoiseLevel level) {
    return log(level.alpha / level.sigma);
}

/* The first-order step from level `from` to the next is keep * x + gain * x₀. */
typedef struct {
    double keep, gain;
    double span;   /* in lambda */
    double before; /* where the level before `from` lies, in spans from it: negative */
} Stride;

static Stride stride(const Sampler *s, int from) {
    NoiseLevel now = s->levels[from], next = s->levels[from + 1];
    double keep = next.sigma / now.sigma, span = next.sigma > 0 ? lambda(next) - lambda(now) : INFINITY;
    double before = from ? (lambda(s->levels[from - 1]) - lambda(now)) / span : 0;
    return (Stride){keep, next.alpha - keep * now.alpha, span, before};
}

static bool is_second_order(const Sampler *s, int step) {
    bool last = step == s->steps - 1;
    bool gentle_end = s->kind == SAMPLER_DPM && s->steps >= FEW_STEPS && s->levels[s->steps].sigma > 0;
    return s->kind != SAMPLER_DDIM && step > 0 && (!last || gentle_end);
}

/* UniPC takes the last step again, now that it knows the prediction at its end. */
static Tensor correct(Context *c, const Sampler *s, Tensor clean) {
    Stride last = stride(s, s->step - 1);
    double earlier = 0, now = 0.5;
    if (is_second_order(s, s->step - 1)) {
        double h = -last.span, phi1 = expm1(h), phi2 = phi1 / h - 1, phi3 = phi2 / h - 0.5;
        double weight = (phi2 - 2 * phi3) / phi1 / (1 - last.before);
        earlier = weight / last.before;
        now = phi2 / phi1 - weight;
    }
    return op_blend(c, &(Blend){.terms = {{s->memory[LAST_NOISY], (float)last.keep},
                                          {s->memory[LAST_CLEAN], (float)(last.gain * (1 - earlier - now))},
                                          {s->memory[EARLIER_CLEAN], (float)(last.gain * earlier)},
                                          {clean, (float)(last.gain * now)}}});
}

Tensor sampler_step(Context *c, Sampler *s, Tensor noisy, Tensor clean) {
    if (s->kind == SAMPLER_UNIPC && s->step > 0)
        noisy = correct(c, s, clean);
    Stride step = stride(s, s->step);
    double earlier = is_second_order(s, s->step) ? 0.5 / step.before : 0;
    Tensor next = op_blend(c, &(Blend){.terms = {{noisy, (float)step.keep},
                                                 {clean, (float)(step.gain * (1 - earlier))},
                                                 {s->memory[LAST_CLEAN], (float)(step.gain * earlier)}}});
    if (s->kind == SAMPLER_UNIPC) {
        s->memory[EARLIER_CLEAN] = s->memory[LAST_CLEAN];
        s->memory[LAST_NOISY] = noisy;
    }
    if (s->kind != SAMPLER_DDIM)
        s->memory[LAST_CLEAN] = clean;
    s->step++;
    return next;
}

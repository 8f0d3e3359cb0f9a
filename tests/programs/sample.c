/* Runs a sampler on a made-up denoiser, for tests/oracles/samplers.py to hold against diffusers.
 * usage: sample 0|1|2 ALPHA SIGMA ALPHA SIGMA ...   It prints the image at each level, a line each. */
#include <stdio.h>
#include <stdlib.h>

#include "networks/sampler.h"
#include "tensor/ops.h"
#include "tensor/plain.h"

enum { PIXELS = 12 };

static void run(Context *c, Sampler sampler) {
    Tensor x = op_noise(c, 1, 1, PIXELS, 3, 1);
    for (int step = 0;; step++) {
        for (int k = 0; context_is_live(c) && k < PIXELS; k++)
            printf("%.9g%c", tensor_row(&x, 0, 0)[k], k + 1 < PIXELS ? ' ' : '\n');
        if (step == sampler.steps)
            return;
        Blend denoiser = {
            {{x, 1.5f}}, .constant = (float)sampler.levels[step].alpha - 0.5f, .activation = ACTIVATION_SILU};
        x = sampler_step(c, &sampler, x, op_blend(c, &denoiser));
    }
}

int main(int argc, char **argv) {
    NoiseLevel levels[SAMPLER_MOST_STEPS + 1];
    int count = (argc - 2) / 2;
    if (count < 2 || count > COUNT(levels))
        return EXIT_USAGE;
    for (int k = 0; k < count; k++)
        levels[k] = (NoiseLevel){strtod(argv[2 + 2 * k], nullptr), strtod(argv[3 + 2 * k], nullptr)};
    Sampler sampler = {(SamplerKind)strtol(argv[1], nullptr, 10), levels, .steps = count - 1};
    Context c = context_create(plain_create());
    Error error;
    context_rehearse(&c);
    run(&c, sampler);
    bool done = context_reserve(&c, &error);
    if (done)
        run(&c, sampler);
    context_destroy(&c);
    c.backend->destroy(c.backend);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

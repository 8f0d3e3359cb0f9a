#include "networks/diffusion.h"

#include <math.h>

#include "tensor/ops.h"

/* The last step's signal. Without noise the image holds nothing new, so it must stay weak. */
static const double NOISELESS_SIGNAL = 0.08, NOISY_SIGNAL = 0.6;

static double signal_at(const Diffusion *d, int step) {
    double last = d->temperature > 0 ? NOISY_SIGNAL : NOISELESS_SIGNAL;
    return UNET_LEAST_SIGNAL * pow(last / UNET_LEAST_SIGNAL, (double)step / MAX(d->steps - 1, 1));
}

static Tensor starting_image(Context *c, const Diffusion *d, int length) {
    if (tensor_given(d->noise))
        return d->noise;
    if (d->temperature > 0)
        return op_noise(c, length, length, IMAGE_CHANNELS, d->key, (float)d->temperature);
    float zeros[IMAGE_CHANNELS] = {};
    Tensor pixel = context_upload(c, view_memory(zeros, TYPE_F32, 1, 1, IMAGE_CHANNELS));
    return view_stretched(pixel, (int[]){length, length, IMAGE_CHANNELS});
}

Painting diffusion_run(Context *c, const UNet *unet, const Decoder *decoder, Embedding embedding,
                       const Diffusion *d) {
    NoiseLevel levels[SAMPLER_MOST_STEPS + 1];
    for (int step = 0; step < d->steps; step++) {
        double signal = signal_at(d, step);
        levels[step] = (NoiseLevel){signal / hypot(1, signal), 1 / hypot(1, signal)};
    }
    levels[d->steps] = (NoiseLevel){1, 0}; /* never reached: the result is the last step's latent */
    Sampler sampler = {d->sampler, levels, .steps = d->steps};
    Planes first = {};
    const Tensor *memory = sampler.memory, *doubt = first.plane + MAPS;
    Scope whole = context_scope(c);
    Tensor noisy = starting_image(c, d, embedding.pair.shape[0]), latent = {};
    for (int step = 0;; step++) {
        if (context_is_live(c))
            progress_detail(d->progress, "step %d of %d", step + 1, d->steps);
        Scope scope = context_scope(c);
        Tensor stem = unet_stem(c, unet, noisy, signal_at(d, step), embedding.pair, latent);
        KEEP(c, whole, stem, noisy, memory[0], memory[1], memory[2], doubt[0], doubt[1], doubt[2]);
        latent = unet_run(c, unet, scope, stem, signal_at(d, step), embedding.single);
        if (step == d->steps - 1) {
            KEEP(c, whole, latent, doubt[0], doubt[1], doubt[2]);
            return (Painting){latent, first};
        }
        Tensor logits = decoder_run(c, decoder, latent);
        if (step == 0 && d->temperature > 0)
            first = op_planes(c, logits);
        noisy = sampler_step(c, &sampler, noisy, op_expected_image(c, logits));
        KEEP(c, whole, latent, noisy, memory[0], memory[1], memory[2], doubt[0], doubt[1], doubt[2]);
    }
}

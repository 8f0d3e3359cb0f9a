/* The decoder: from the latent geometry to each pair's logits, which protein/bins.h lays out. */
#pragma once

#include "tensor/context.h"
#include "tensor/parameters.h"

typedef struct {
    Linear hidden, out;
} Decoder;

void decoder_load(Decoder *decoder, Parameters *p);

/* The operations that read logits make those of distance and ω symmetric. */
Tensor decoder_run(Context *c, const Decoder *decoder, Tensor latent);

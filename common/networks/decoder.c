#include "networks/decoder.h"

#include "tensor/ops.h"

void decoder_load(Decoder *decoder, Parameters *p) {
    parameters_enter(p, "generator.decoder.");
    *decoder =
        (Decoder){.hidden = parameters_coarse_linear(p, "hidden"), .out = parameters_coarse_linear(p, "out")};
}

Tensor decoder_run(Context *c, const Decoder *w, Tensor latent) {
    return op_dense(c, &(Dense){{latent}, .layer = &w->hidden, .activation = ACTIVATION_SILU, .then = &w->out});
}

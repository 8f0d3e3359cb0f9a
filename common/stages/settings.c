#include "stages/settings.h"

#include "stages/shards.h"

Settings settings_default(Stage first, Stage last) {
    return (Settings){
        .first = first,
        .last = last,
        .device = "auto",
        .diffuse = {.sampler = SAMPLER_USUAL, .temperature = -1, .samples = 1, .seed = DEFAULT_SEED}};
}

const Option COMMON_OPTIONS[] = {
    {"output", "FILE", "write to FILE instead of stdout", OPTION_TEXT, SETTING(output), .letter = 'o'},
    {"model", "NAME|PATH",
     "esm2-650m, esm2-35m, base, a file of weights, or a Stable Diffusion folder (default: the one that the "
     "record "
     "names, else esm2-650m)",
     OPTION_TEXT, SETTING(model)},
    {"lora", "[SLOT=]PATH",
     "merge this LoRA into the generator; for Stable Diffusion, replace one of its five, or with SLOT=none "
     "leave it out",
     OPTION_TEXTS, SETTING(loras)},
    {"device", "auto|cpu|cuda[:N]", "where to compute (default auto: a GPU if there is one)", OPTION_TEXT,
     SETTING(device)},
    {"precision", PRECISION_NAMES, "rounded products (default), or exact ones", OPTION_CHOICE,
     SETTING(precision)},
    {"threads", "N", "CPU threads (default: all)", OPTION_INTEGER, SETTING(threads), .least = 1, .most = 1024},
    {"quiet", nullptr, "show no progress", OPTION_FLAG, SETTING(quiet), .letter = 'q'},
    {},
};

const Option BATCH_OPTIONS[] = {
    {"overwrite", nullptr, "predict again what the --outdir already has", OPTION_FLAG, SETTING(overwrite)},
    {"shard", "I/N", "do only part I of N parts of like cost, counted from 1", OPTION_PART, SETTING(shard),
     .least = 1, .most = MOST_SHARDS},
    {},
};

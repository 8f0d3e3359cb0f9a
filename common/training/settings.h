/* What tdf-train's command line sets. */
#pragma once

#include "base/options.h"
#include "tensor/backend.h"

/* What can learn. The LoRAs are for either kind of model, and the last two for Stable Diffusion. */
typedef enum {
    PART_GENERATOR,
    PART_ADAPTER,
    PART_FOLDER,
    PART_UNET_LORA,
    PART_TEXT_LORA,
    PART_UNET,
    PART_VAE
} Part;

#define PART_NAMES "generator|adapter|folder|unet-lora|text-lora|unet|vae"
#define PART(name) (1u << PART_##name)

typedef struct {
    Texts inputs;
    const char *output, *model, *language, *clip;
    Texts loras;
    const char *train, *fresh; /* lists of parts */
    Texts sizes;
    bool warm_up, overwrite, quiet;
    int rank;

    double rate, adapter_rate, minutes; /* 0 where not given */
    int steps, batch, crop, seed, every;

    Range lengths;
    const char *validate, *exclude;
    int hold_out; /* -1 for the default */

    const char *features, *cache, *log, *device;
    Precision precision;
    int threads;
} TrainSettings;

TrainSettings train_settings_default();

/* A bit for each part in a list such as "generator,adapter"; none for nullptr. */
unsigned train_parts(const char *list);

/* What is wrong with the options as a whole, or nullptr. */
const char *train_settings_conflict(const TrainSettings *settings);

/* Every setting that changes the result, as text. For free(). */
char *train_settings_describe(const TrainSettings *settings);

extern const Option TRAIN_OPTIONS[];

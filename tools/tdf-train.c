#include <stdlib.h>

#include "training/run.h"

int main(int argc, char **argv) {
    const Command command = {
        .name = "tdf-train",
        .operands = "[CHAINS]...",
        .summary = "Train or fine-tune a model's networks, or fit a LoRA, on the chain records of tdf-chains.",
        .example = "tdf-chains family/ | tdf-train --train unet-lora --minutes 5 -o family.safetensors",
        .tables = {TRAIN_OPTIONS},
    };
    TrainSettings settings = train_settings_default();
    int status;
    if (options_parse(&command, argc, argv, &settings, &settings.inputs, &status)) {
        const char *conflict = train_settings_conflict(&settings);
        status = conflict ? options_misused(&command, "%s", conflict) : train_run(&settings);
    }
    free(settings.loras.items);
    free(settings.sizes.items);
    return status;
}

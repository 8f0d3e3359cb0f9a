#include "stages/tool.h"

int main(int argc, char **argv) {
    const Command command = {
        .name = "tdf-diffuse",
        .operands = "[STREAM]...",
        .summary = "Paint the latent geometry of each embedding record by diffusion.",
        .example = "tdf-encode seq.fa | tdf-diffuse --samples 5 -o latents.tdf",
        .tables = {DIFFUSE_OPTIONS, COMMON_OPTIONS},
    };
    return tool_main(&command, settings_default(STAGE_DIFFUSE, STAGE_DIFFUSE), argc, argv);
}

#include "stages/tool.h"

int main(int argc, char **argv) {
    const Command command = {
        .name = "tdf-decode",
        .operands = "[STREAM]...",
        .summary = "Turn latent records into geometry: the distance and three angles of every residue pair, "
                   "and how sure they are.",
        .example = "tdf-encode seq.fa | tdf-diffuse | tdf-decode --png maps -o geometry.tdf",
        .tables = {EXPORT_OPTIONS, COMMON_OPTIONS},
    };
    Settings settings = settings_default(STAGE_DECODE, STAGE_DECODE);
    settings.exporter = exports_write_as;
    return tool_main(&command, settings, argc, argv);
}

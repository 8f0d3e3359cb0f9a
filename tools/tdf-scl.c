#include "stages/tool.h"

int main(int argc, char **argv) {
    const Command command = {
        .name = "tdf-scl",
        .operands = "[STREAM]...",
        .summary = "Combine each geometry record with its sequence into the features that tdf-fold takes.",
        .example = "tdf-scl --sequence mutants.fa geometry.tdf | tdf-fold --outdir models",
        .tables = {FEATURE_OPTIONS, COMMON_OPTIONS},
    };
    return tool_main(&command, settings_default(STAGE_SCL, STAGE_SCL), argc, argv);
}

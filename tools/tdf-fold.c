#include "stages/tool.h"

int main(int argc, char **argv) {
    const Command command = {
        .name = "tdf-fold",
        .operands = "[STREAM]...",
        .summary = "Fold features records into models, with pLDDT as the B-factor.",
        .example = "tdf-scl geometry.tdf | tdf-fold > model.pdb",
        .tables = {FOLD_OPTIONS, BATCH_OPTIONS, COMMON_OPTIONS},
    };
    return tool_main(&command, settings_default(STAGE_FOLD, STAGE_FOLD), argc, argv);
}

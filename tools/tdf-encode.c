#include "stages/tool.h"

int main(int argc, char **argv) {
    const Command command = {
        .name = "tdf-encode",
        .operands = "[FASTA|STREAM]...",
        .summary = "Turn protein sequences into embedding records, the first step of a prediction.",
        .example = "tdf-encode seq.fa | tdf-diffuse | tdf-decode | tdf-scl | tdf-fold > model.pdb",
        .tables = {ENCODE_OPTIONS, COMMON_OPTIONS},
    };
    return tool_main(&command, settings_default(STAGE_ENCODE, STAGE_ENCODE), argc, argv);
}

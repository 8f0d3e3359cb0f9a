#include "stages/homologues.h"
#include "stages/passes.h"
#include "stages/tool.h"

static const Option OWN[] = {
    {"until", STAGE_NAMES, "stop after this stage, and write its records", OPTION_CHOICE,
     .offset = offsetof(Settings, last)},
    {},
};

int main(int argc, char **argv) {
    const Command command = {
        .name = "tdf-predict",
        .operands = "[FASTA|STREAM]...",
        .summary = "Predict each sequence's structure: the five stages in one process. The records of a stream "
                   "go on from where they are.",
        .example = "tdf-predict --outdir models --png maps proteins.fa",
        .tables = {FOLD_OPTIONS, BATCH_OPTIONS, EXPORT_OPTIONS, OWN, DIFFUSE_OPTIONS, ENCODE_OPTIONS,
                   PASS_OPTIONS, HOMOLOGUE_OPTIONS, THREADER_OPTIONS, COMMON_OPTIONS},
    };
    Settings settings = settings_default(STAGE_ENCODE, STAGE_FOLD);
    settings.resumes = true;
    settings.passes = &PASSES;
    settings.exporter = exports_write_as;
    return tool_main(&command, settings, argc, argv);
}

#include "stages/threader.h"

int main(int argc, char **argv) {
    const Command command = {
        .name = "tdf-thread",
        .operands = "[FASTA|STREAM]...",
        .summary = "Give each sequence its templates: those that you name, or the best of a library. Given a "
                   "first pass's geometry, it finds folds that sequence search misses.",
        .example = "tdf-predict --until decode seq.fa | tdf-thread --library pdb.tdf | tdf-predict > model.pdb",
        .tables = {THREADER_OPTIONS, EVIDENCE_TOOL_OPTIONS},
    };
    Settings settings = {};
    EvidenceSettings *evidence = &settings.encode.evidence;
    int status;
    if (options_parse(&command, argc, argv, &settings, &settings.inputs, &status)) {
        const char *conflict = threader_is_wanted(evidence) || evidence->hhr
                                   ? threader_conflict(evidence)
                                   : "give a --library or a --template";
        status = conflict ? options_misused(&command, "%s", conflict) : threader_run(&settings);
    }
    evidence_destroy(evidence);
    return status;
}

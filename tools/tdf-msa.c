#include "stages/homologues.h"

static const Option OWN[] = {
    {"sequence", "FASTA", "the queries, one for each alignment: its first row, or a part of that", OPTION_TEXT,
     SETTING(encode.evidence.msa_sequences)},
    {"keep-couplings", nullptr, "add the couplings' scores, and all that the contact network reads",
     OPTION_FLAG, SETTING(encode.evidence.keep_couplings)},
    {},
};

int main(int argc, char **argv) {
    const Command command = {
        .name = "tdf-msa",
        .operands = "[ALIGNMENT]...",
        .summary = "Turn each alignment (A3M, Stockholm or aligned FASTA) into a sequence record with its "
                   "evidence: contact probabilities, a profile, and a few diverse rows.",
        .example = "tdf-msa seq.a3m | tdf-predict > model.pdb",
        .tables = {HOMOLOGUE_OPTIONS, OWN, EVIDENCE_TOOL_OPTIONS},
    };
    Settings settings = {};
    int status;
    return options_parse(&command, argc, argv, &settings, &settings.inputs, &status) ? homologues_run(&settings)
                                                                                     : status;
}

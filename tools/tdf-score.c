#include "base/text.h"
#include "stages/score.h"

#define AT(field) .offset = offsetof(ScoreSettings, field)

static const Option OPTIONS[] = {
    {"align", PAIRING_NAMES, "pair residues by sequence (default), or by structure as TM-align does",
     OPTION_CHOICE, AT(pairing)},
    {"chain", "NAME", "the native's chain (default: the one most like the model)", OPTION_TEXT, AT(chain)},
    {"model-chain", "NAME", "the model's chain (default: the first)", OPTION_TEXT, AT(model_chain)},
    {"output", "FILE", "write to FILE instead of stdout", OPTION_TEXT, AT(output), .letter = 'o'},
    {"threads", "N", "CPU threads (default: all)", OPTION_INTEGER, AT(threads), .least = 1, .most = 1024},
    {"quiet", nullptr, "say nothing of natives that have no model", OPTION_FLAG, AT(quiet), .letter = 'q'},
    {},
};

int main(int argc, char **argv) {
    const Command command = {
        .name = "tdf-score",
        .operands = "MODEL NATIVE",
        .summary = "Print a table of TM-score, GDT-TS, lDDT and RMSD, or for geometries of contact precision "
                   "and each map's "
                   "error. Each operand is a file, a folder, or - for stdin; several natives are matched to "
                   "the models by id.",
        .example = "tdf-predict seq.fa | tdf-score - native.cif",
        .tables = {OPTIONS},
    };
    ScoreSettings settings = {};
    Texts operands;
    int status;
    if (!options_parse(&command, argc, argv, &settings, &operands, &status))
        return status;
    if (operands.count != 2)
        return options_misused(&command, "it takes a model and a native; for many, name their folders");
    settings.models = operands.items[0], settings.natives = operands.items[1];
    if (text_equal(settings.models, "-") && text_equal(settings.natives, "-"))
        return options_misused(&command, "only one input can be stdin");
    return score_run(&settings);
}

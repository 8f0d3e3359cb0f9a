#include "protein/residues.h"
#include "stages/chains.h"

#define AT(field) .offset = offsetof(ChainSettings, field)

static const Option OPTIONS[] = {
    {"chain", "NAME", "only the chains of this name", OPTION_TEXT, AT(chain)},
    {"min-length", "N", "leave out chains of fewer residues (default 20)", OPTION_INTEGER, AT(shortest),
     .least = SHORTEST_CHAIN, .most = LONGEST_CHAIN},
    {"unique", nullptr, "leave out a chain with the sequence of an earlier one", OPTION_FLAG, AT(unique)},
    {"skip-bad", nullptr, "name each file that cannot be read, and go on as if it were not there", OPTION_FLAG,
     AT(skip_bad)},
    {"output", "FILE", "write to FILE instead of stdout", OPTION_TEXT, AT(output), .letter = 'o'},
    {"quiet", nullptr, "show no progress", OPTION_FLAG, AT(quiet), .letter = 'q'},
    {},
};

int main(int argc, char **argv) {
    const Command command = {
        .name = "tdf-chains",
        .operands = "[PDB|MMCIF|FOLDER]...",
        .summary = "Write a chain record for each protein chain of these structures: a library of templates, "
                   "or a training set.",
        .example = "tdf-chains --unique pdb_folder/ > library.tdf",
        .tables = {OPTIONS},
    };
    ChainSettings settings = {.shortest = CHAINS_DEFAULT_SHORTEST};
    int status;
    return options_parse(&command, argc, argv, &settings, &settings.inputs, &status) ? chains_run(&settings)
                                                                                     : status;
}

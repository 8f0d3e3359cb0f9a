#include "stages/geom.h"

#define AT(field) .offset = offsetof(GeomSettings, field)

static const Option OPTIONS[] = {
    {"chain", "NAME", "this chain (default: the first, or the one most like the sequence)", OPTION_TEXT,
     AT(chain)},
    {"sequence", "FASTA", "align to these sequences; what the input lacks is unknown", OPTION_TEXT,
     AT(sequence)},
    {"into", "GEOMETRY", "splice the input into these geometries, which give the rest; - is stdin", OPTION_TEXT,
     AT(into)},
    {"residues", "A-B,...", "take only the pairs among these residues", OPTION_TEXT, AT(residues)},
    {"maps", "MAP,...", "take only these of dist, omega, theta and phi", OPTION_TEXT, AT(maps)},
    EXPORT_ENTRIES(offsetof(GeomSettings, exports)),
    {"output", "FILE", "write to FILE instead of stdout", OPTION_TEXT, AT(output), .letter = 'o'},
    {"quiet", nullptr, "say nothing of chains, gaps and homologues", OPTION_FLAG, AT(quiet), .letter = 'q'},
    {},
};

int main(int argc, char **argv) {
    const Command command = {
        .name = "tdf-geom",
        .operands = "[PDB|MMCIF|PNG|NPZ|STREAM|FOLDER]...",
        .summary = "Make geometry records from structures, from tdf-decode's images, or from trRosetta's and "
                   "RoseTTAFold's predictions, and splice one geometry into another.",
        .example = "tdf-geom native.cif --chain A --sequence seq.fa | tdf-scl | tdf-fold > model.pdb",
        .tables = {OPTIONS},
    };
    GeomSettings settings = {};
    int status;
    if (!options_parse(&command, argc, argv, &settings, &settings.inputs, &status))
        return status;
    const char *conflict = geom_conflict(&settings);
    return conflict ? options_misused(&command, "%s", conflict) : geom_run(&settings);
}

#include <limits.h>
#include <stdlib.h>

#include "stages/inspect.h"

#define AT(field) .offset = offsetof(Inspection, field)

static const Option OPTIONS[] = {
    {"id", "ID", "only records with this id; may be repeated", OPTION_TEXTS, AT(ids)},
    {"kind", "KIND", "only records of this kind; may be repeated", OPTION_TEXTS, AT(kinds)},
    {"sample", "N", "only this sample", OPTION_INTEGER, AT(sample), .least = 1, .most = INT_MAX},
    {"records", "A-B", "only the Ath to the Bth record", OPTION_RANGE, AT(records), .least = 1,
     .most = INT_MAX},
    {"tensor", "NAME", "only this tensor; may be repeated", OPTION_TEXTS, AT(tensors)},
    {"metadata", nullptr, "print all the metadata", OPTION_FLAG, AT(metadata)},
    {"dump", nullptr, "print the tensors' values, a line for each row", OPTION_FLAG, AT(dump)},
    {"select", nullptr, "write the records as a stream", OPTION_FLAG, AT(select)},
    {"set", "KEY=VALUE", "like --select, with this metadata changed; an empty value removes it", OPTION_TEXTS,
     AT(changes)},
    {"rename", "OLD=NEW", "like --select, with this tensor renamed", OPTION_TEXTS, AT(renames)},
    {"compare", "FILE", "compare the tensors with those of FILE's records, in order", OPTION_TEXT,
     AT(reference)},
    {"tolerance", "X",
     "the error that --compare allows: relative RMS, or for whole numbers the share that differs (default 0)",
     OPTION_REAL, AT(tolerance), .least = 0, .most = 1e9},
    {"output", "FILE", "write to FILE instead of stdout", OPTION_TEXT, AT(output), .letter = 'o'},
    {},
};

int main(int argc, char **argv) {
    const Command command = {
        .name = "tdf-inspect",
        .operands = "[STREAM|FASTA]...",
        .summary = "List, select, dump or compare records. By default it prints a table with a line for each.",
        .example = "tdf-inspect --id P0CG48 --tensor dist --dump geometry.tdf",
        .tables = {OPTIONS},
    };
    Inspection inspection = {};
    int status;
    if (options_parse(&command, argc, argv, &inspection, &inspection.inputs, &status)) {
        const char *conflict = inspect_conflict(&inspection);
        status = conflict ? options_misused(&command, "%s", conflict) : inspect_run(&inspection);
    }
    free(inspection.ids.items);
    free(inspection.kinds.items);
    free(inspection.tensors.items);
    free(inspection.changes.items);
    free(inspection.renames.items);
    return status;
}

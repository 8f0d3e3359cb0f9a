#include <stdlib.h>

#include "stages/plot.h"

#define AT(field) .offset = offsetof(PlotSettings, field)

static const Option OPTIONS[] = {
    {"output", "FILE", "write to FILE, which ends in .png, .pdf or .svg, instead of stdout", OPTION_TEXT,
     AT(output), .letter = 'o'},
    {"format", FIGURE_FORMAT_NAMES, "the format, whatever the file's name (on stdout: png)", OPTION_CHOICE,
     AT(format)},
    {"show", SHOW_NAMES, "what to draw (auto: pLDDT if every input is a predicted model)", OPTION_CHOICE,
     AT(show)},
    {"maps", "MAP,...", "draw only these of dist, omega, theta and phi", OPTION_TEXT, AT(maps)},
    {"id", "ID", "of inputs that hold several things, draw those with this id", OPTION_TEXT, AT(id)},
    {"chain", "NAME", "this chain of each structure", OPTION_TEXT, AT(chain)},
    {"label", "TEXT", "the name of the next input in the figure; may be repeated", OPTION_TEXTS, AT(labels)},
    {"dpi", "N", "a PNG's pixels per inch (default 300)", OPTION_INTEGER, AT(dpi), .least = 30, .most = 1200},
    {},
};

int main(int argc, char **argv) {
    const Command command = {
        .name = "tdf-plot",
        .operands = "[GEOMETRY|MODEL]...",
        .summary = "Draw a geometry's four maps, two geometries with their difference, or models' pLDDT along "
                   "the chain. "
                   "It reads whatever tdf-geom reads.",
        .example = "tdf-plot generated.tdf native.cif --label Generated --label Native -o maps.pdf",
        .tables = {OPTIONS},
    };
    PlotSettings settings = {.format = FIGURE_FORMATS, .dpi = 300};
    int status;
    if (options_parse(&command, argc, argv, &settings, &settings.inputs, &status)) {
        const char *conflict = plot_prepare(&settings);
        Error error;
        status = conflict                      ? options_misused(&command, "%s", conflict)
                 : plot_run(&settings, &error) ? EXIT_SUCCESS
                                               : EXIT_FAILURE;
        if (status == EXIT_FAILURE)
            error_report("%s", error.message);
    }
    free(settings.labels.items);
    return status;
}

/* tdf-plot: a figure of one or two geometries, or of models' pLDDT. */
#pragma once

#include "base/options.h"
#include "formats/figure.h"

typedef enum { SHOW_AUTO, SHOW_MAPS, SHOW_PLDDT } Show;
#define SHOW_NAMES "auto|maps|plddt"

typedef struct {
    Texts inputs, labels;
    const char *output, *id, *chain, *maps;
    Show show;
    FigureFormat format; /* FIGURE_FORMATS until it is given */
    int dpi;
} PlotSettings;

/* Settles the format. Gives what is wrong with the options, or nullptr. */
const char *plot_prepare(PlotSettings *settings);

bool plot_run(const PlotSettings *settings, Error *error);

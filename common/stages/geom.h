/* tdf-geom: structures, images and other predictors' distributions become geometry records. */
#pragma once

#include "protein/bins.h"
#include "stages/exports.h"

typedef struct {
    Texts inputs;
    const char *output, *chain, *sequence, *into, *residues, *maps;
    ExportSettings exports;
    bool quiet;
} GeomSettings;

const char *geom_conflict(const GeomSettings *settings); /* what is wrong with the options, or nullptr */
int geom_run(const GeomSettings *settings);              /* gives the exit status */

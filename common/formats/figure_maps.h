/* The figure of a geometry's maps, or of two geometries' and their difference. */
#pragma once

#include "formats/figure.h"
#include "protein/geometry.h"

typedef struct {
    int count; /* 1 or 2 */
    Geometry geometries[2];
    const char *labels[2];
    const Chain *chain; /* for the residues' numbers */
    bool maps[MAPS];    /* which to show */
} MapsFigure;

void figure_maps(Figure *figure, const MapsFigure *maps); /* begins the figure and draws it */

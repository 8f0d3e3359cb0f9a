/* Reads a geometry from four painted RGB images of any size, one for each map. */
#pragma once

#include "protein/geometry.h"

typedef enum {
    PICTURE_BINS_AUTHORS, /* those of the published LoRAs: distance from 2 Å, and ω and θ from -180° */
    PICTURE_BINS_PAPER,   /* bins.h's */
} PictureBins;

/* `pictures` is [MAPS, side, side, 3], from -1 (black) to 1. Every channel of every pixel that shows a pair has
 * a vote, and their spread widens the certainty planes. */
void pictures_to_geometry(Geometry *geometry, const float *pictures, int side, PictureBins bins);

/* The reverse, for training. */
void pictures_draw(const Geometry *geometry, float *pictures, int side, PictureBins bins);

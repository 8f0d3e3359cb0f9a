/* Between a pair's planes and whole distributions over other predictors' bins. Theirs divide 2 to 20 Å, -180°
 * to 180° (ω, θ) or 0° to 180° (φ) evenly, and one more bin is for "no contact". */
#pragma once

#include "protein/geometry.h"

enum { SPREAD_MOST_BINS = 128 };

typedef struct {
    int count;
    float bins[SPREAD_MOST_BINS];
    float no_contact;
} Spread;

/* Sets one map of a pair, and its certainty, as the decoder would. ω and θ each add half the sharpness. */
void spread_to_planes(const Spread *spread, Plane map, Geometry *geometry, int pair);

/* Fills `spread->count` bins with a smooth distribution that has the planes' centre and width. */
void spread_of_planes(Spread *spread, Plane map, const Geometry *geometry, int pair);

/* The log odds that the pair is closer than that many Å, under the same distribution. */
float spread_odds_within(const Geometry *geometry, int pair, float distance);

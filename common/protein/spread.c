#include "protein/spread.h"

#include <string.h>

static const float NEAREST = 2, FURTHEST = 20;       /* Å */
static const float TAIL = 0.1f, TAIL_ODDS = 2.1972f; /* outside each end of an interval; log(0.9 / 0.1) */
static const float LEAST_HALF_WIDTH = 0.3f;          /* bins: an exact distance keeps 95% in its own */
static const float MOST_RESULTANT = 0.99f;           /* an exact angle is good to 8° */

static float angle_of(const Spread *spread, Plane map, int bin) {
    float share = ((float)bin + 0.5f) / (float)spread->count;
    return map == PLANE_PHI ? PI * share : PI * (2 * share - 1);
}

static float total_near(const Spread *spread) {
    float total = 0;
    for (int bin = 0; bin < spread->count; bin++)
        total += spread->bins[bin];
    return total;
}

/* Our bin, of the distance that has this much of the distribution below it. */
static uint8_t quantile(const Spread *spread, float below, float near) {
    if (below > near) /* as for most pairs */
        return BIN_FAR;
    for (int bin = 0; bin < spread->count; bin++) {
        if (below < spread->bins[bin]) {
            float distance = NEAREST + (FURTHEST - NEAREST) * ((float)bin + below / spread->bins[bin]) /
                                           (float)spread->count;
            return (uint8_t)fmaxf((distance - BIN_FIRST_DISTANCE) / BIN_DISTANCE_STEP, 0);
        }
        below -= spread->bins[bin];
    }
    return BIN_FAR;
}

void spread_to_planes(const Spread *spread, Plane map, Geometry *geometry, int pair) {
    uint8_t *const *planes = geometry->planes;
    if (map == PLANE_DIST) {
        float near = total_near(spread), total = near + spread->no_contact;
        planes[PLANE_DIST_LOW][pair] = quantile(spread, TAIL * total, near);
        planes[PLANE_DIST][pair] = quantile(spread, total / 2, near);
        planes[PLANE_DIST_HIGH][pair] = quantile(spread, (1 - TAIL) * total, near);
        return;
    }
    float near = planes[PLANE_DIST][pair] < BIN_FAR ? total_near(spread) : 0, x = 0, y = 0;
    if (near <= 0)
        return;
    for (int bin = 0; bin < spread->count; bin++) {
        x += spread->bins[bin] * cosf(angle_of(spread, map, bin));
        y += spread->bins[bin] * sinf(angle_of(spread, map, bin));
    }
    int bin = bins_of_angle(atan2f(y, x)), half = (int)lrintf(hypotf(x, y) / near * MOST_SHARPNESS / 2);
    planes[map][pair] = (uint8_t)MIN(bin, geometry_plane_most(map) - 1);
    if (map != PLANE_PHI)
        planes[PLANE_SHARPNESS][pair] = (uint8_t)MIN(planes[PLANE_SHARPNESS][pair] + half, MOST_SHARPNESS);
}

/* A logistic distribution with its own width on each side. What lies past the last bin has to be guessed. */
float spread_odds_within(const Geometry *geometry, int pair, float distance) {
    float low = geometry->planes[PLANE_DIST_LOW][pair], high = geometry->planes[PLANE_DIST_HIGH][pair];
    float middle = geometry->planes[PLANE_DIST][pair],
          bin = (distance - BIN_FIRST_DISTANCE) / BIN_DISTANCE_STEP - 0.5f;
    if (low == BIN_FAR || geometry_is_unknown(geometry, pair))
        return -INFINITY;
    if (middle == BIN_FAR)
        middle += (middle - low) / 2;
    if (high == BIN_FAR)
        high = fmaxf(high, 2 * middle - low);
    return TAIL_ODDS * (bin - middle) / fmaxf(bin < middle ? middle - low : high - middle, LEAST_HALF_WIDTH);
}

static float share_within(const Geometry *geometry, int pair, float distance) {
    return 1 / (1 + expf(-spread_odds_within(geometry, pair, distance)));
}

static void spread_distance(Spread *spread, const Geometry *geometry, int pair) {
    float below = 0;
    for (int bin = 0; bin < spread->count; bin++) {
        float within = share_within(geometry, pair,
                                    NEAREST + (FURTHEST - NEAREST) * (float)(bin + 1) / (float)spread->count);
        spread->bins[bin] = fmaxf(within - below, 0);
        below = within;
    }
}

/* Von Mises', whose concentration for a resultant length is by Banerjee and others' formula (2005). */
static void spread_angle(Spread *spread, Plane map, const Geometry *geometry, int pair) {
    float centre = ((float)geometry->planes[map][pair] + 0.5f) * BIN_ANGLE_STEP;
    float resultant = fminf((float)geometry->planes[PLANE_SHARPNESS][pair] / MOST_SHARPNESS, MOST_RESULTANT);
    float square = resultant * resultant, concentration = resultant * (2 - square) / (1 - square);
    for (int bin = 0; bin < spread->count; bin++)
        spread->bins[bin] = expf(concentration * (cosf(angle_of(spread, map, bin) - centre) - 1));
    float scale = (1 - spread->no_contact) / total_near(spread);
    for (int bin = 0; bin < spread->count; bin++)
        spread->bins[bin] *= scale;
}

void spread_of_planes(Spread *spread, Plane map, const Geometry *geometry, int pair) {
    spread->no_contact = 1 - share_within(geometry, pair, FURTHEST);
    if (spread->no_contact == 1)
        memset(spread->bins, 0, spread->count * sizeof(float));
    else if (map == PLANE_DIST)
        spread_distance(spread, geometry, pair);
    else
        spread_angle(spread, map, geometry, pair);
}

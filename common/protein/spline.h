/* Smooth periodic functions of torsion angles: cubic B-splines with a knot at the middle of each angle bin. */
#pragma once

#include "protein/bins.h"

enum { SPLINE_KNOTS = 4 };

/* The knots around an angle, and what each gives to the value and to its slope per radian. */
typedef struct {
    int bin[SPLINE_KNOTS];
    float value[SPLINE_KNOTS], slope[SPLINE_KNOTS];
} SplineWeights;

static inline SplineWeights spline_weights(float radians) {
    enum { TURNS = 64 }; /* added so that truncation rounds down */
    const float per_bin = 1 / BIN_ANGLE_STEP, reach = (TURNS - 1) * ANGLE_BINS;
    float place = radians * per_bin - 0.5f;
    place = fabsf(place) < reach ? place : 0;
    int knot = (int)(place + TURNS * ANGLE_BINS), first = (knot - 1) % ANGLE_BINS;
    float t = place - (float)(knot - TURNS * ANGLE_BINS), s = 1 - t;
    SplineWeights w = {
        .value = {s * s * s / 6, 2.0f / 3 - t * t * (1 - t / 2), 2.0f / 3 - s * s * (1 - s / 2), t * t * t / 6},
        .slope = {-per_bin / 2 * s * s, per_bin * t * (1.5f * t - 2), per_bin * s * (2 - 1.5f * s),
                  per_bin / 2 * t * t}};
    for (int k = 0; k < SPLINE_KNOTS; k++)
        w.bin[k] = first + k < ANGLE_BINS ? first + k : first + k - ANGLE_BINS;
    return w;
}

/* Gives the value, and adds the slope to `*slope`. */
static inline float spline_value(const float knots[ANGLE_BINS], const SplineWeights *w, float *slope) {
    float value = 0;
    for (int k = 0; k < SPLINE_KNOTS; k++) {
        value += w->value[k] * knots[w->bin[k]];
        *slope += w->slope[k] * knots[w->bin[k]];
    }
    return value;
}

static inline float spline_knot_angle(int bin) {
    return ((float)bin + 0.5f) * BIN_ANGLE_STEP;
}

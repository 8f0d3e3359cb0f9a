#include "protein/agreement.h"

#include <stdlib.h>

#include "base/memory.h"
#include "protein/spread.h"

enum { LONG_RANGE = 24 };
static const int DEPTHS[AGREEMENT_DEPTHS] = {1, 2, 5};
static const float CONTACT = 8;

typedef struct {
    float odds;
    int pair;
} Candidate;

static bool is_contact(const Geometry *geometry, int pair) {
    return BIN_FIRST_DISTANCE + BIN_DISTANCE_STEP * (float)geometry->planes[PLANE_DIST][pair] < CONTACT;
}

static int likeliest_first(const void *first, const void *second) {
    const Candidate *a = first, *b = second;
    return a->odds != b->odds ? (a->odds < b->odds) - (a->odds > b->odds) : a->pair - b->pair;
}

static void rank_contacts(const Geometry *model, const Geometry *native, Agreement *agreement) {
    Candidate *candidates = nullptr;
    int count = 0, length = native->length;
    for (int i = 0; i < length; i++)
        for (int pair = i * length + i + LONG_RANGE; pair < (i + 1) * length; pair++) {
            float odds = spread_odds_within(model, pair, CONTACT);
            agreement->contacts += is_contact(native, pair);
            if (odds > -INFINITY && !geometry_is_unknown(native, pair))
                *APPEND(candidates, count) = (Candidate){odds, pair};
        }
    if (count)
        qsort(candidates, count, sizeof *candidates, likeliest_first);
    for (int depth = 0; depth < AGREEMENT_DEPTHS; depth++) {
        int taken = MAX(agreement->known / DEPTHS[depth], 1), right = 0;
        for (int k = 0; k < MIN(taken, count); k++)
            right += is_contact(native, candidates[k].pair);
        agreement->precision[depth] = length > LONG_RANGE ? (float)right / (float)taken : NAN;
    }
    free(candidates);
}

float agreement_difference(const Geometry *model, const Geometry *native, Plane map, int pair) {
    int own = model->planes[map][pair], other = native->planes[map][pair], far = geometry_plane_most(map);
    if (geometry_is_unknown(model, pair) || geometry_is_unknown(native, pair) || (own == far && other == far))
        return NAN;
    if (map == PLANE_DIST)
        return (float)(own - other) * BIN_DISTANCE_STEP;
    int bins = (own - other + 3 * ANGLE_BINS / 2) % ANGLE_BINS - ANGLE_BINS / 2;
    return own == far || other == far ? NAN : (float)bins * 360 / ANGLE_BINS;
}

Agreement agreement_of(const Geometry *model, const Geometry *native) {
    Agreement agreement = {};
    int length = native->length;
    for (int i = 0; i < length; i++)
        agreement.known += !geometry_is_unknown(native, i * length + i);
    rank_contacts(model, native, &agreement);
    for (Plane map = 0; map < MAPS; map++) {
        double sum = 0, count = 0;
        for (int pair = 0; pair < length * length; pair++) {
            float difference = native->planes[PLANE_DIST][pair] < BIN_FAR
                                   ? agreement_difference(model, native, map, pair)
                                   : NAN;
            if (!isnan(difference))
                sum += fabsf(difference), count++;
        }
        agreement.error[map] = count ? (float)(sum / count) : NAN;
    }
    return agreement;
}

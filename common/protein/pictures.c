#include "protein/pictures.h"

#include <stdlib.h>

#include "base/memory.h"
#include "protein/doubt.h"

enum { CHANNELS = 3, MOST_ACROSS = 4, MOST_VOTES = 2 * MOST_ACROSS * MOST_ACROSS * CHANNELS };

typedef struct {
    const float *pictures;
    int side, length;
    PictureBins bins;
} Reader;

/* In bins, not yet rounded. */
typedef struct {
    float values[MOST_VOTES];
    int count;
} Votes;

/* The pixels along one side whose centres lie within a residue: at least the nearest, at most the middle few.
 */
static int pixels_of(const Reader *r, int residue, int *first) {
    *first = (2 * residue * r->side + r->length - 1) / (2 * r->length);
    int count = (2 * (residue + 1) * r->side + r->length - 1) / (2 * r->length) - *first;
    if (count == 0)
        *first = (2 * residue + 1) * r->side / (2 * r->length);
    *first += MAX(count - MOST_ACROSS, 0) / 2;
    return CLAMP(count, 1, MOST_ACROSS);
}

static void add_votes(const Reader *r, Plane map, int i, int j, Votes *votes) {
    int top, left, rows = pixels_of(r, i, &top), columns = pixels_of(r, j, &left);
    float per_bin = 2.0f * (float)geometry_pixel_step(map) / UINT8_MAX;
    for (int row = top; row < top + rows; row++) {
        const float *pixels = r->pictures + (((size_t)map * r->side + row) * r->side + left) * CHANNELS;
        for (int k = 0; k < columns * CHANNELS; k++)
            votes->values[votes->count++] = (fminf(fmaxf(pixels[k], -1), 1) + 1) / per_bin;
    }
}

static Votes votes_for(const Reader *r, Plane map, int i, int j) {
    Votes votes;
    votes.count = 0;
    add_votes(r, map, i, j, &votes);
    if (map <= PLANE_OMEGA)
        add_votes(r, map, j, i, &votes);
    return votes;
}

static int ascending(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Of sorted votes. A quantile is one of them, so near and far are never averaged. */
static uint8_t distance_quantile(const Reader *r, const Votes *votes, float share) {
    int bin = (int)lrintf(votes->values[(int)(share * (float)votes->count)]);
    return (uint8_t)(bin >= BIN_FAR ? BIN_FAR : MAX(bin - (r->bins == PICTURE_BINS_AUTHORS), 0));
}

/* The bin of the votes' circular mean, and their mean resultant length. Far votes have no direction. */
static uint8_t angle_of(const Reader *r, Plane map, const Votes *votes, float *agreement) {
    int far = geometry_plane_most(map), near_votes = 0;
    float sine = 0, cosine = 0, start = r->bins == PICTURE_BINS_AUTHORS && map != PLANE_PHI ? -PI : 0;
    for (int k = 0; k < votes->count; k++)
        if (votes->values[k] < (float)far - 0.5f) {
            sine += sinf(start + (votes->values[k] + 0.5f) * BIN_ANGLE_STEP);
            cosine += cosf(start + (votes->values[k] + 0.5f) * BIN_ANGLE_STEP);
            near_votes++;
        }
    *agreement = hypotf(sine, cosine) / (float)votes->count;
    return near_votes ? MIN(bins_of_angle(atan2f(sine, cosine)), far - 1) : far;
}

/* What the votes alone say of how sure a pair is. */
typedef struct {
    uint8_t low, high, sharpness;
} Certainty;

static Certainty read_pair(const Reader *r, Geometry *geometry, int i, int j) {
    Votes votes = votes_for(r, PLANE_DIST, i, j);
    qsort(votes.values, votes.count, sizeof *votes.values, ascending);
    int pair = i * r->length + j;
    geometry->planes[PLANE_DIST][pair] = i == j ? BIN_FAR : distance_quantile(r, &votes, 0.5f);
    Certainty certainty = {distance_quantile(r, &votes, 0.25f), distance_quantile(r, &votes, 0.75f), 0};
    float agreement[MAPS] = {};
    for (Plane map = PLANE_OMEGA; map < MAPS; map++) {
        bool near = geometry->planes[PLANE_DIST][pair] < BIN_FAR;
        votes = near ? votes_for(r, map, i, j) : (Votes){};
        geometry->planes[map][pair] =
            near ? angle_of(r, map, &votes, &agreement[map]) : geometry_plane_most(map);
    }
    certainty.sharpness =
        (uint8_t)lrintf((agreement[PLANE_OMEGA] + agreement[PLANE_THETA]) * MOST_SHARPNESS / 2);
    return certainty;
}

void pictures_to_geometry(Geometry *geometry, const float *pictures, int side, PictureBins bins) {
    int length = geometry->length;
    Reader reader = {pictures, side, length, bins};
    Certainty *voted = NEW(Certainty, (size_t)length * length);
    uint8_t **planes = geometry->planes;
#pragma omp parallel for
    for (int pair = 0; pair < length * length; pair++) {
        voted[pair] = read_pair(&reader, geometry, pair / length, pair % length);
        planes[PLANE_DIST_LOW][pair] = planes[PLANE_DIST_HIGH][pair] = planes[PLANE_DIST][pair];
        planes[PLANE_SHARPNESS][pair] = voted[pair].sharpness;
    }
    geometry_reconcile(geometry);
    doubt_bare_maps(geometry, true, true); /* channels that agree may still paint what no chain can do */
    for (int pair = 0; pair < length * length; pair++) {
        planes[PLANE_DIST_HIGH][pair] = MAX(planes[PLANE_DIST_HIGH][pair], voted[pair].high);
        planes[PLANE_SHARPNESS][pair] = MIN(planes[PLANE_SHARPNESS][pair], voted[pair].sharpness);
        if (planes[PLANE_DIST][pair] < BIN_FAR) /* a far pair's stray votes would link it in the graph */
            planes[PLANE_DIST_LOW][pair] = MIN(planes[PLANE_DIST_LOW][pair], voted[pair].low);
    }
    geometry_reconcile(geometry);
    free(voted);
}

void pictures_draw(const Geometry *geometry, float *pictures, int side, PictureBins bins) {
    int length = geometry->length;
    for (Plane map = 0; map < MAPS; map++)
        for (int pixel = 0; pixel < side * side; pixel++) {
            int i = (2 * (pixel / side) + 1) * length / (2 * side),
                j = (2 * (pixel % side) + 1) * length / (2 * side);
            int bin = geometry->planes[map][i * length + j];
            if (bins == PICTURE_BINS_AUTHORS && map != PLANE_PHI && bin < BIN_FAR)
                bin = map == PLANE_DIST ? bin + 1 : (bin + ANGLE_BINS / 2) % ANGLE_BINS;
            for (int k = 0; k < CHANNELS; k++)
                *pictures++ = 2.0f * (float)(bin * geometry_pixel_step(map)) / UINT8_MAX - 1;
        }
}

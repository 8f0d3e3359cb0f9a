#include "protein/geometry.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { MOVED_HALF_WIDTH = 1 }; /* bins, at most: whoever moved a distance meant it */

static const struct {
    const char *name;
    int most;
} PLANE_TABLE[PLANES] = {
    {"dist", BIN_FAR},
    {"omega", BIN_FAR},
    {"theta", BIN_FAR},
    {"phi", BIN_FAR_PHI},
    {"dist_low", BIN_FAR},
    {"dist_high", BIN_FAR},
    {"sharpness", MOST_SHARPNESS},
};

const char *geometry_plane_name(Plane plane) {
    return PLANE_TABLE[plane].name;
}

int geometry_plane_most(Plane plane) {
    return PLANE_TABLE[plane].most;
}

int geometry_pixel_step(Plane plane) {
    return UINT8_MAX / PLANE_TABLE[plane].most;
}

bool geometry_parse_maps(const char *text, bool maps[MAPS]) {
    for (Plane map = 0; map < MAPS; map++)
        maps[map] = !text;
    for (size_t length; text && *text; text += length + (text[length] == ',')) {
        length = strcspn(text, ",");
        Plane map = 0;
        while (map < MAPS &&
               !(strlen(geometry_plane_name(map)) == length && text_starts(text, geometry_plane_name(map))))
            map++;
        if (map == MAPS)
            return false;
        maps[map] = true;
    }
    return true;
}

bool geometry_check(const Geometry *geometry, Error *error) {
    int length = geometry->length;
    for (Plane plane = 0; plane < PLANES; plane++)
        for (int pair = 0; pair < length * length; pair++)
            if (geometry->planes[plane][pair] > PLANE_TABLE[plane].most)
                return error_set(error, "'%s' is %d for residues %d and %d, but its last bin is %d",
                                 PLANE_TABLE[plane].name, geometry->planes[plane][pair], pair / length + 1,
                                 pair % length + 1, PLANE_TABLE[plane].most);
    return true;
}

bool geometry_is_unknown(const Geometry *geometry, int pair) {
    return geometry->planes[PLANE_DIST][pair] == BIN_FAR && geometry->planes[PLANE_DIST_LOW][pair] == 0;
}

void geometry_forget_all(Geometry *geometry) {
    for (Plane plane = 0; plane < PLANES; plane++)
        memset(geometry->planes[plane],
               plane == PLANE_DIST_LOW || plane == PLANE_SHARPNESS ? 0 : PLANE_TABLE[plane].most,
               (size_t)geometry->length * geometry->length);
}

bool geometry_can_measure(const Residue *residue) {
    return chain_has_atom(residue, SLOT_N) && chain_has_atom(residue, SLOT_CA) &&
           chain_has_atom(residue, SLOT_C);
}

static void set_exact(Geometry *geometry, int pair, Bins bins) {
    for (Plane plane = 0; plane < MAPS; plane++)
        geometry->planes[plane][pair] = bins.map[plane];
    geometry->planes[PLANE_DIST_LOW][pair] = geometry->planes[PLANE_DIST_HIGH][pair] = bins.map[PLANE_DIST];
    geometry->planes[PLANE_SHARPNESS][pair] = bins.map[PLANE_DIST] < BIN_FAR ? MOST_SHARPNESS : 0;
}

void geometry_of_chain(Geometry *geometry, const Chain *chain) {
    int length = geometry->length;
    Anchor *anchors = NEW(Anchor, length);
    for (int i = 0; i < length; i++) {
        const Vec3 *atoms = chain->residues[i].atoms;
        anchors[i] = bins_anchor(atoms[SLOT_N], atoms[SLOT_CA], atoms[SLOT_C]);
    }
    geometry_forget_all(geometry);
    for (int i = 0; i < length; i++)
        for (int j = 0; j < length && geometry_can_measure(&chain->residues[i]); j++)
            if (geometry_can_measure(&chain->residues[j]))
                set_exact(geometry, i * length + j, i == j ? bins_far() : bins_of_pair(anchors[i], anchors[j]));
    free(anchors);
}

void geometry_project(Geometry *geometry, const Geometry *from, const int *partner) {
    int length = geometry->length;
    geometry_forget_all(geometry);
    for (Plane plane = 0; plane < PLANES; plane++)
        for (int i = 0; i < length; i++)
            for (int j = 0; j < length && partner[i] >= 0; j++)
                if (partner[j] >= 0)
                    geometry->planes[plane][i * length + j] =
                        from->planes[plane][partner[i] * from->length + partner[j]];
}

static void splice_pair(uint8_t *const *to, uint8_t *const *from, int pair, const bool maps[MAPS]) {
    if (maps[PLANE_DIST]) {
        to[PLANE_DIST][pair] = from[PLANE_DIST][pair];
        to[PLANE_DIST_LOW][pair] = from[PLANE_DIST_LOW][pair];
        to[PLANE_DIST_HIGH][pair] = from[PLANE_DIST_HIGH][pair];
    }
    if (from[PLANE_DIST][pair] == BIN_FAR)
        return; /* it has no angles to give */
    for (Plane plane = PLANE_OMEGA; plane < MAPS; plane++)
        if (maps[plane])
            to[plane][pair] = from[plane][pair];
    int taken = maps[PLANE_OMEGA] + maps[PLANE_THETA]; /* sharpness is the mean of theirs */
    to[PLANE_SHARPNESS][pair] =
        (uint8_t)((taken * from[PLANE_SHARPNESS][pair] + (2 - taken) * to[PLANE_SHARPNESS][pair]) / 2);
}

void geometry_splice(Geometry *geometry, const Geometry *from, const bool *residues, const bool maps[MAPS]) {
    int length = geometry->length;
    for (int i = 0; i < length; i++)
        for (int j = 0; j < length; j++)
            if (residues[i] && residues[j] && !geometry_is_unknown(from, i * length + j))
                splice_pair(geometry->planes, from->planes, i * length + j, maps);
}

static bool has_angles(uint8_t *const *planes, int pair) {
    return planes[PLANE_OMEGA][pair] < BIN_FAR && planes[PLANE_THETA][pair] < BIN_FAR &&
           planes[PLANE_PHI][pair] < BIN_FAR_PHI;
}

/* The interval of an unknown pair does not hold a distance that was painted over it. */
static bool holds(uint8_t *const *planes, int pair, int distance) {
    int low = planes[PLANE_DIST_LOW][pair], high = planes[PLANE_DIST_HIGH][pair];
    bool painted = high - low == BIN_FAR && distance < BIN_FAR && !has_angles(planes, pair);
    return low <= distance && distance <= high && !painted;
}

/* Where the two triangles differ, one that has left its interval is the edited one; otherwise the nearer wins.
 */
static void reconcile_distance(uint8_t *const *planes, int pair, int mirror) {
    uint8_t *dist = planes[PLANE_DIST], *low = planes[PLANE_DIST_LOW], *high = planes[PLANE_DIST_HIGH];
    bool held = holds(planes, pair, dist[pair]), mirror_held = holds(planes, mirror, dist[mirror]);
    int chosen = (held == mirror_held ? dist[pair] <= dist[mirror] : mirror_held) ? pair : mirror;
    int distance = dist[chosen], least = MIN(low[pair], low[mirror]), most = MAX(high[pair], high[mirror]);
    if (!held || !mirror_held) {
        int half = CLAMP((most - least) / 2, 0, MOVED_HALF_WIDTH);
        least = MAX(distance - half, 0), most = MIN(distance + half, BIN_FAR);
    }
    dist[pair] = dist[mirror] = (uint8_t)distance;
    low[pair] = low[mirror] = (uint8_t)least;
    high[pair] = high[mirror] = (uint8_t)most;
}

static uint8_t angle_between(int a, int b) {
    if (a == BIN_FAR || b == BIN_FAR)
        return (uint8_t)MIN(a, b);
    return (uint8_t)((a + b + (abs(a - b) > ANGLE_BINS / 2 ? ANGLE_BINS : 0)) / 2 % ANGLE_BINS);
}

static void reconcile_angles(uint8_t *const *planes, int pair) {
    for (Plane plane = PLANE_OMEGA; plane < MAPS && planes[PLANE_DIST][pair] == BIN_FAR; plane++)
        planes[plane][pair] = (uint8_t)PLANE_TABLE[plane].most;
    if (!has_angles(planes, pair))
        planes[PLANE_SHARPNESS][pair] = 0;
}

void geometry_reconcile(Geometry *geometry) {
    uint8_t *const *planes = geometry->planes, *omega = planes[PLANE_OMEGA];
    for (int i = 0, length = geometry->length; i < length; i++) {
        planes[PLANE_DIST][i * length + i] = BIN_FAR;
        for (int j = i; j < length; j++) {
            int pair = i * length + j, mirror = j * length + i;
            reconcile_distance(planes, pair, mirror);
            omega[pair] = omega[mirror] = angle_between(omega[pair], omega[mirror]);
            reconcile_angles(planes, pair);
            reconcile_angles(planes, mirror);
        }
    }
}

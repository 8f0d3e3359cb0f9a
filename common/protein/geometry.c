#include "protein/geometry.h"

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

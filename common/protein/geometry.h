/* A chain's inter-residue geometry: seven planes with a byte per residue pair. */
#pragma once

#include "base/error.h"
#include "protein/bins.h"

typedef struct {
    int length;
    uint8_t *planes[PLANES]; /* [length, length] each, owned by someone else */
} Geometry;

const char *geometry_plane_name(Plane plane);
int geometry_plane_most(Plane plane); /* its largest value */
int geometry_pixel_step(Plane plane); /* grey levels per bin in an image */

/* Whether every value is one of its plane's bins. */
bool geometry_check(const Geometry *geometry, Error *error);

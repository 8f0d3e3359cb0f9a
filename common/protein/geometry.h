/* A chain's inter-residue geometry: seven planes with a byte per residue pair. */
#pragma once

#include "base/error.h"
#include "protein/bins.h"
#include "protein/chain.h"

typedef struct {
    int length;
    uint8_t *planes[PLANES]; /* [length, length] each, owned by someone else */
} Geometry;

const char *geometry_plane_name(Plane plane);
int geometry_plane_most(Plane plane); /* its largest value */
int geometry_pixel_step(Plane plane); /* grey levels per bin in an image */

/* Which maps a list such as "dist,phi" names; nullptr names all. False if it has another word. */
#define GEOMETRY_MAP_NAMES "dist,omega,theta,phi"
bool geometry_parse_maps(const char *text, bool maps[MAPS]);

/* Whether every value is one of its plane's bins. */
bool geometry_check(const Geometry *geometry, Error *error);

/* An unknown pair is far, with the widest interval. */
bool geometry_is_unknown(const Geometry *geometry, int pair);
void geometry_forget_all(Geometry *geometry);

/* Whether a residue has the atoms that its geometry is measured on: N, CA and C. */
bool geometry_can_measure(const Residue *residue);

/* The exact planes of a chain of the geometry's length. A residue that cannot be measured is unknown. */
void geometry_of_chain(Geometry *geometry, const Chain *chain);

/* Gives residue i the pairs of residue partner[i] of `from`, or unknown ones for -1. */
void geometry_project(Geometry *geometry, const Geometry *from, const int *partner);

/* Copies the chosen maps, with their certainty, for the pairs of chosen residues that `from` knows. */
void geometry_splice(Geometry *geometry, const Geometry *from, const bool *residues, const bool maps[MAPS]);

/* Makes the planes agree, as the networks expect; whatever imports, edits or splices a geometry ends in this.
 * Distance and ω become symmetric, an interval that does not hold its distance moves to it, a far pair gets far
 * angles, and a near pair without angles gets no sharpness. Planes that agree stay as they are. */
void geometry_reconcile(Geometry *geometry);

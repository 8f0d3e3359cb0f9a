/* A model as relaxation moves it. Each residue is a rigid frame with χ angles, so its own bonds, angles and
 * hand are always ideal; only the bonds between residues, and proline's ring, are springs. */
#pragma once

#include "protein/shapes.h"

typedef struct {
    Rotation frame;
    Vec3 ca;
    float chi[MOST_CHI];
} Placement;

typedef Vec3 Atoms[SHAPE_MOST_ATOMS];

/* What the pose needs to know of a residue. */
typedef struct {
    const Shape *shape;
    bool bonded; /* to the residue before it */
} Link;

/* The energy's slopes along a residue's shift, its turn about CA, and its χ angles. */
typedef struct {
    Vec3 shift, turn;
    float chi[MOST_CHI];
} Slopes;

typedef struct {
    int length;
    const Link *links; /* one more than the residues; the last is not bonded */
    Placement *places;
    int *partner;     /* in a disulfide, or -1 */
    bool side_chains; /* without them, a residue ends at CB */

    Atoms *atoms;    /* from pose_place */
    Atoms *gradient; /* the energy's, for each atom */
    Slopes *slopes;  /* the energy's; a term adds to these or to `gradient` */
} Pose;

Pose pose_create(int length, const Link *links);
void pose_destroy(Pose *pose);

static inline int pose_atom_count(const Pose *pose, int residue) {
    int count = pose->links[residue].shape->atom_count;
    return pose->side_chains ? count : MIN(count, SLOT_CB + 1);
}

/* Finds the atoms from the placements, and clears the gradient. */
void pose_place(Pose *pose);

/* Adds what the atoms' gradient means for each placement to the slopes. */
void pose_gather(Pose *pose);

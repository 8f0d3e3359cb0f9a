/* Each kind of residue with Engh and Huber's ideal bonds and angles, free to turn only about its χ angles. */
#pragma once

#include "protein/residues.h"
#include "protein/space.h"

enum { MOST_CHI = 4, SHAPE_MOST_ATOMS = RESIDUE_MOST_ATOMS + 1 };

constexpr float DEGREE = PI / 180;

/* The bond before a residue, and the distances across its two angles, in Å. */
typedef struct {
    float length;
    float to_n, to_ca; /* from the earlier CA, and from the earlier C */
} Peptide;

/* The slots are the residue type's, and then OXT at the end of a chain. */
typedef struct {
    char letter;
    int atom_count, chi_count;
    bool half_turn;               /* half a turn of the last χ changes nothing */
    Vec3 local[SHAPE_MOST_ATOMS]; /* in the residue's frame, with every χ zero; O is as at the end of a chain */
    int8_t turns[SHAPE_MOST_ATOMS]; /* how many χ move each atom; it never falls along the side chain's slots */
    int8_t pivot[MOST_CHI];         /* the far end of each χ's bond */
    Vec3 axis[MOST_CHI];            /* that bond's direction, like `local` */
    Peptide peptide;
    char element[SHAPE_MOST_ATOMS];
    int8_t bonds[SHAPE_MOST_ATOMS][SHAPE_MOST_ATOMS]; /* the fewest between two atoms */
} Shape;

Shape shape_create(int kind, bool terminal);

/* Places every atom, for a residue's frame, CA and χ angles. */
void shape_place(const Shape *shape, Rotation frame, Vec3 ca, const float *chi, Vec3 *atoms);

/* The energy that relaxation lowers, in units of kT, with its analytic gradient. */
#pragma once

#include "protein/overlaps.h"
#include "protein/target.h"

typedef struct {
    float restraints;
    float bonds;    /* peptide bonds, proline rings and disulfides; at 1 they vary about as in crystals */
    float torsions; /* the predicted φ and ψ */
    float ramachandran;
    float overlaps; /* the stiffness, per Å²; with 0 there are no hydrogen bonds either */
} Weights;

/* The distances that make a disulfide, in Å. */
constexpr float DISULFIDE_LENGTH = 2.033f;
constexpr float DISULFIDE_SPAN = 3.03f; /* from CB to the other SG: an angle of 104° */

/* Places the pose's atoms, gives its energy, and sets its slopes. */
double energy_of(const Target *target, const Weights *weights, Pose *pose, Overlaps *overlaps);

/* Lowers it, with at most this many evaluations, and gives it. The pose's atoms are left in place. */
double energy_minimise(const Target *target, const Weights *weights, Pose *pose, int evaluations);

/* Whether a placed pose with side chains has a torn bond, or more deep overlaps than a crystal would. */
bool energy_is_strained(const Pose *pose);

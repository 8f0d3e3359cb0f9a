#include "protein/energy.h"

#include <string.h>

#include "protein/backbone.h"
#include "protein/terms.h"

/* Stiffnesses, per Å² or per radian², at a weight of 1. */
static const float RING = 700, DISULFIDE = 700, DISULFIDE_ANGLE = 140, DISULFIDE_TWIST = 4;

static const float HYDROGEN_BOND = 1; /* what each gains */

static const float TORN = 0.06f; /* Å: four times a peptide bond's deviation in crystals */
enum { ATOMS_PER_DEEP_OVERLAP = 125 };

enum { SHORTEST_SHARED = 40 }; /* residues for which a second thread is worth waking */

/* Proline's CD, in Å from its N, its CA and the C before it. */
static const float RING_BOND = 1.473f, RING_SPAN = 2.437f, RING_FROM_C = 2.497f;

typedef struct {
    int residue, slot;
} Atom;

static inline Vec3 position(const Pose *pose, Atom atom) {
    return pose->atoms[atom.residue][atom.slot];
}

static inline void push(Pose *pose, Atom atom, Vec3 direction, float factor) {
    Vec3 *gradient = &pose->gradient[atom.residue][atom.slot];
    *gradient = vec3_along(*gradient, direction, factor);
}

static inline float spring(Pose *pose, Atom a, Atom b, float length, float stiffness) {
    Spring s = spring_of(position(pose, a), position(pose, b), length, stiffness);
    push(pose, b, s.gradient, 1);
    push(pose, a, s.gradient, -1);
    return s.energy;
}

/* Its torsion is near 90°, of either sign. */
static float disulfide_energy(Pose *pose, int i, int j, float weight) {
    Atom first_cb = {i, SLOT_CB}, first = {i, SLOT_SG}, second = {j, SLOT_SG}, second_cb = {j, SLOT_CB};
    const Atom path[] = {first_cb, first, second, second_cb};
    Torsion torsion = torsion_of(position(pose, first_cb), position(pose, first), position(pose, second),
                                 position(pose, second_cb));
    for (int k = 0; k < COUNT(path); k++)
        push(pose, path[k], torsion.gradient[k], -weight * DISULFIDE_TWIST * torsion.cosine * torsion.sine);
    float energy = weight * DISULFIDE_TWIST * torsion.cosine * torsion.cosine / 2;
    energy += spring(pose, first, second, DISULFIDE_LENGTH, weight * DISULFIDE);
    energy += spring(pose, first_cb, second, DISULFIDE_SPAN, weight * DISULFIDE_ANGLE);
    return energy + spring(pose, first, second_cb, DISULFIDE_SPAN, weight * DISULFIDE_ANGLE);
}

static float side_chain_energy(const Leanings *leanings, Pose *pose, int i, float bond_weight) {
    const Shape *shape = pose->links[i].shape;
    float energy = 0;
    for (int chi = 0; chi < shape->chi_count; chi++) {
        SplineWeights at = spline_weights(pose->places[i].chi[chi]);
        energy += spline_value(leanings->knots[TORSION_CHI + chi], &at, &pose->slopes[i].chi[chi]);
    }
    if (shape->letter == 'P') {
        Atom cd = {i, SLOT_PROLINE_CD};
        energy += spring(pose, (Atom){i, SLOT_N}, cd, RING_BOND, bond_weight * RING);
        energy += spring(pose, (Atom){i, SLOT_CA}, cd, RING_SPAN, bond_weight * RING);
        if (pose->links[i].bonded)
            energy += spring(pose, (Atom){i - 1, SLOT_C}, cd, RING_FROM_C, bond_weight * RING);
    }
    return pose->partner[i] > i ? energy + disulfide_energy(pose, i, pose->partner[i], bond_weight) : energy;
}

/* All but the restraints. Of the slopes, it adds only to those of χ. */
static double atoms_energy(const Target *target, const Weights *weights, Pose *pose, Overlaps *overlaps) {
    pose_place(pose);
    double energy = 0;
    if (weights->overlaps > 0)
        energy += overlaps_energy(overlaps, pose, weights->overlaps);
    energy += overlaps_hydrogen_bonds(overlaps, pose, HYDROGEN_BOND);
    energy += backbone_energy(target, weights, pose);
    for (int i = 0; pose->side_chains && i < pose->length; i++)
        energy += side_chain_energy(&target->leanings[i], pose, i, weights->bonds);
    return energy;
}

/* The two halves take about as long, and write to different places. */
double energy_of(const Target *target, const Weights *weights, Pose *pose, Overlaps *overlaps) {
    double restraints = 0, atoms = 0;
    memset(pose->slopes, 0, pose->length * sizeof(Slopes));
#pragma omp parallel if (pose->length >= SHORTEST_SHARED)
#pragma omp masked
    {
#pragma omp task shared(restraints)
        restraints = restraints_energy(&target->restraints, pose, weights->restraints);
        atoms = atoms_energy(target, weights, pose, overlaps);
    }
    pose_gather(pose);
    return restraints + atoms;
}

bool energy_is_strained(const Pose *pose) {
    int atoms = 0;
    for (int i = 0; i < pose->length; i++) {
        const Shape *shape = pose->links[i].shape;
        const Vec3 *own = pose->atoms[i];
        atoms += shape->atom_count;
        if (pose->links[i].bonded &&
            vec3_distance(pose->atoms[i - 1][SLOT_C], own[SLOT_N]) > shape->peptide.length + TORN)
            return true;
        if (shape->letter == 'P' &&
            fabsf(vec3_distance(own[SLOT_N], own[SLOT_PROLINE_CD]) - RING_BOND) > 2 * TORN)
            return true;
    }
    return overlaps_count_deep(pose) > 1 + atoms / ATOMS_PER_DEEP_OVERLAP;
}

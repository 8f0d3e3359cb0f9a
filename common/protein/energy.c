#include "protein/energy.h"

#include <string.h>

/* Stiffnesses, per Å² or per radian², at a weight of 1. */
static const float BOND = 1750, SPAN = 850, STEP = 70, FLAT = 70, RING = 700;
static const float DISULFIDE = 700, DISULFIDE_ANGLE = 140, DISULFIDE_TWIST = 4;

static const float HYDROGEN_BOND = 1; /* what each gains */

static const float TORN = 0.06f; /* Å: four times a peptide bond's deviation in crystals */
enum { ATOMS_PER_DEEP_OVERLAP = 125 };

enum { SHORTEST_SHARED = 40 }; /* residues for which a second thread is worth waking */

static const float TRANS_STEP = 3.804f, CIS_STEP = 2.85f; /* Å from CA to CA */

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
    Vec3 apart = vec3_sub(position(pose, b), position(pose, a));
    float distance = vec3_length(apart), excess = distance - length;
    push(pose, b, apart, stiffness * excess / distance);
    push(pose, a, apart, -stiffness * excess / distance);
    return stiffness * excess * excess / 2;
}

/* Three atoms in a line have no torsion, and a gradient without bound that would stop the minimiser. So the
 * square of their plane's normal, about 3 Å⁴ in a sound chain, counts as at least this. */
static const float LEAST_NORMAL = 0.3f;

/* A torsion angle and its gradient for each of its atoms, in Blondel and Karplus's form. */
typedef struct {
    Atom atoms[4];
    float cosine, sine;
    Vec3 gradient[4];
} Torsion;

static inline Torsion torsion_of(const Pose *pose, Atom a, Atom b, Atom c, Atom d) {
    Vec3 f = vec3_sub(position(pose, a), position(pose, b)), g = vec3_sub(position(pose, b), position(pose, c));
    Vec3 h = vec3_sub(position(pose, d), position(pose, c)), m = vec3_cross(f, g), n = vec3_cross(h, g);
    float gg = vec3_dot(g, g) + 1e-6f, mm = vec3_dot(m, m) + 1e-6f, nn = vec3_dot(n, n) + 1e-6f;
    float length = sqrtf(gg), scale = 1 / sqrtf(mm * nn);
    Vec3 first = vec3_scale(m, -length / MAX(mm, LEAST_NORMAL)),
         last = vec3_scale(n, length / MAX(nn, LEAST_NORMAL));
    Vec3 shared = vec3_along(vec3_scale(first, -vec3_dot(f, g) / gg), last, -vec3_dot(h, g) / gg);
    return (Torsion){{a, b, c, d},
                     vec3_dot(m, n) * scale,
                     vec3_dot(m, h) * length * scale,
                     {first, vec3_sub(shared, first), vec3_scale(vec3_add(shared, last), -1), last}};
}

static inline void twist(Pose *pose, const Torsion *torsion, float slope) {
    for (int k = 0; k < 4; k++)
        push(pose, torsion->atoms[k], torsion->gradient[k], slope);
}

/* The bond before residue i. */
static float peptide_energy(Pose *pose, int i, bool cis, float weight) {
    const Shape *shape = pose->links[i].shape;
    Atom first = {i - 1, SLOT_CA}, c = {i - 1, SLOT_C}, n = {i, SLOT_N}, second = {i, SLOT_CA};
    Torsion omega = torsion_of(pose, first, c, n, second);
    float flat = weight * (cis ? -FLAT : FLAT);
    twist(pose, &omega, -flat * omega.sine);
    float energy = fabsf(flat) + flat * omega.cosine;
    energy += spring(pose, c, n, shape->peptide.length, weight * BOND);
    energy += spring(pose, first, n, shape->peptide.to_n, weight * SPAN);
    energy += spring(pose, c, second, shape->peptide.to_ca, weight * SPAN);
    energy += spring(pose, first, second, cis ? CIS_STEP : TRANS_STEP, weight * STEP);
    if (pose->side_chains && shape->letter == 'P')
        energy += spring(pose, c, (Atom){i, SLOT_PROLINE_CD}, RING_FROM_C, weight * RING);
    return energy;
}

/* At the end of a chain, only one of φ and ψ exists. */
static float backbone_energy(const Leanings *leanings, const Weights *weights, Pose *pose, int i) {
    const Atom path[] = {{i - 1, SLOT_C}, {i, SLOT_N}, {i, SLOT_CA}, {i, SLOT_C}, {i + 1, SLOT_N}};
    const bool exists[] = {pose->links[i].bonded, pose->links[i + 1].bonded};
    Torsion torsions[2];
    SplineWeights at[2];
    float energy = 0, slopes[2] = {0};
    for (int k = TORSION_PHI; k <= TORSION_PSI; k++)
        if (exists[k]) {
            torsions[k] = torsion_of(pose, path[k], path[k + 1], path[k + 2], path[k + 3]);
            at[k] = spline_weights(atan2f(torsions[k].sine, torsions[k].cosine));
            energy += weights->torsions * spline_value(leanings->knots[k], &at[k], &slopes[k]);
            slopes[k] *= weights->torsions;
        }
    if (exists[TORSION_PHI] && exists[TORSION_PSI])
        energy += ramachandran_energy(leanings->type, &at[TORSION_PHI], &at[TORSION_PSI], weights->ramachandran,
                                      slopes);
    for (int k = TORSION_PHI; k <= TORSION_PSI; k++)
        if (exists[k])
            twist(pose, &torsions[k], slopes[k]);
    return energy;
}

/* Its torsion is near 90°, of either sign. */
static float disulfide_energy(Pose *pose, int i, int j, float weight) {
    Atom first_cb = {i, SLOT_CB}, first = {i, SLOT_SG}, second = {j, SLOT_SG}, second_cb = {j, SLOT_CB};
    Torsion torsion = torsion_of(pose, first_cb, first, second, second_cb);
    twist(pose, &torsion, -weight * DISULFIDE_TWIST * torsion.cosine * torsion.sine);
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
    for (int i = 0; i < pose->length; i++) {
        const Leanings *leanings = &target->leanings[i];
        if (pose->links[i].bonded)
            energy += peptide_energy(pose, i, leanings->cis, weights->bonds);
        energy += backbone_energy(leanings, weights, pose, i);
        if (pose->side_chains)
            energy += side_chain_energy(leanings, pose, i, weights->bonds);
    }
    return energy;
}

/* The two halves take about as long, and write to different places. */
double energy_of(const Target *target, const Weights *weights, Pose *pose, Overlaps *overlaps) {
    double restraints = 0, atoms = 0;
    memset(pose->slopes, 0, pose->length * sizeof(Slopes));
#pragma omp parallel if (pose->length >= SHORTEST_SHARED)
#pragma omp master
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

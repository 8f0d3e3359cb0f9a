/* Each loop over k is one vector of residues. */
#include "protein/backbone.h"

#include "protein/terms.h"

/* Stiffnesses, per Å² or per radian², at a weight of 1. */
static const float BOND = 1750, SPAN = 850, STEP = 70, FLAT = 70;

static const float TRANS_STEP = 3.804f, CIS_STEP = 2.85f; /* Å from CA to CA */

/* The atoms around a residue. The first four make the peptide bond before it, the next four from LAST_C make φ,
 * and those from N make ψ. */
enum { LAST_CA, LAST_C, N, CA, C, NEXT_N, PATH };

static const struct {
    int offset, slot;
} PLACES[PATH] = {{-1, SLOT_CA}, {-1, SLOT_C}, {0, SLOT_N}, {0, SLOT_CA}, {0, SLOT_C}, {1, SLOT_N}};

typedef struct {
    WideVec3 atoms[PATH], gradient[PATH], twists[2][4];
    float weight[WIDE], flat[WIDE], length[WIDE], to_n[WIDE], to_ca[WIDE], step[WIDE]; /* of the peptide bond */
    float angles[2][WIDE], slopes[2][WIDE], energy[WIDE];
} Run;

/* Where the chain ends, the atoms beyond are any others, and the terms that have them weigh nothing. */
WIDE_PART int residue_at(const Pose *pose, int i, int atom) {
    return CLAMP(i + PLACES[atom].offset, 0, pose->length - 1);
}

WIDE_PART void load_residue(Run *run, int k, const Target *target, const Pose *pose, int i, float weight) {
    const Shape *shape = pose->links[i].shape;
    bool cis = target->leanings[i].cis;
    for (int atom = 0; atom < PATH; atom++)
        wide_set(&run->atoms[atom], k, pose->atoms[residue_at(pose, i, atom)][PLACES[atom].slot]);
    run->weight[k] = pose->links[i].bonded ? weight : 0;
    run->flat[k] = cis ? -FLAT : FLAT;
    run->length[k] = shape->peptide.length;
    run->to_n[k] = shape->peptide.to_n;
    run->to_ca[k] = shape->peptide.to_ca;
    run->step[k] = cis ? CIS_STEP : TRANS_STEP;
}

WIDE_PART Torsion torsion_from(const Run *run, int k, int first) {
    const WideVec3 *atoms = run->atoms + first;
    return torsion_of(wide_get(atoms, k), wide_get(atoms + 1, k), wide_get(atoms + 2, k),
                      wide_get(atoms + 3, k));
}

WIDE_PART float spring(Run *run, int k, int a, int b, float length, float stiffness) {
    Spring s =
        spring_of(wide_get(&run->atoms[a], k), wide_get(&run->atoms[b], k), length, run->weight[k] * stiffness);
    wide_add(&run->gradient[b], k, s.gradient);
    wide_add(&run->gradient[a], k, vec3_scale(s.gradient, -1));
    return s.energy;
}

/* Sets the gradient and the energy. */
WIDE_PART void peptides(Run *run) {
#pragma GCC unroll 1
    for (int k = 0; k < WIDE; k++) {
        Torsion omega = torsion_from(run, k, LAST_CA);
        float flat = run->weight[k] * run->flat[k];
#pragma GCC unroll 6
        for (int atom = 0; atom < PATH; atom++)
            wide_set(&run->gradient[atom], k,
                     atom <= CA ? vec3_scale(omega.gradient[atom], -flat * omega.sine) : vec3(0, 0, 0));
        float energy = fabsf(flat) + flat * omega.cosine;
        energy += spring(run, k, LAST_C, N, run->length[k], BOND);
        energy += spring(run, k, LAST_CA, N, run->to_n[k], SPAN);
        energy += spring(run, k, LAST_C, CA, run->to_ca[k], SPAN);
        run->energy[k] = energy + spring(run, k, LAST_CA, CA, run->step[k], STEP);
    }
}

WIDE_PART void measure(Run *run, int torsion) {
#pragma GCC unroll 1
    for (int k = 0; k < WIDE; k++) {
        Torsion t = torsion_from(run, k, LAST_C + torsion);
        run->angles[torsion][k] = torsion_angle(t.sine, t.cosine);
#pragma GCC unroll 4
        for (int atom = 0; atom < 4; atom++)
            wide_set(&run->twists[torsion][atom], k, t.gradient[atom]);
    }
}

/* At the end of a chain, only one of φ and ψ exists. */
WIDE_PART float look_up(Run *run, int k, const Leanings *leanings, const Link *links, const Weights *weights) {
    SplineWeights at[] = {spline_weights(run->angles[TORSION_PHI][k]),
                          spline_weights(run->angles[TORSION_PSI][k])};
    float energy = 0, slopes[2] = {};
    for (int torsion = TORSION_PHI; torsion <= TORSION_PSI; torsion++) {
        float weight = links[torsion].bonded ? weights->torsions : 0;
        energy += weight * spline_value(leanings->knots[torsion], &at[torsion], &slopes[torsion]);
        slopes[torsion] *= weight;
    }
    if (links[TORSION_PHI].bonded && links[TORSION_PSI].bonded)
        energy += ramachandran_energy(leanings->type, &at[TORSION_PHI], &at[TORSION_PSI], weights->ramachandran,
                                      slopes);
    run->slopes[TORSION_PHI][k] = slopes[TORSION_PHI];
    run->slopes[TORSION_PSI][k] = slopes[TORSION_PSI];
    return energy;
}

WIDE_PART void twist(Run *run, int torsion) {
    for (int atom = 0; atom < 4; atom++)
#pragma GCC unroll 1
        for (int k = 0; k < WIDE; k++)
            wide_add(&run->gradient[LAST_C + torsion + atom], k,
                     vec3_scale(wide_get(&run->twists[torsion][atom], k), run->slopes[torsion][k]));
}

WIDE_FUNCTION double backbone_energy(const Target *target, const Weights *weights, Pose *pose) {
    Run run = {};
    double energy = 0;
    for (int first = 0; first < pose->length; first += WIDE) {
        int count = MIN(WIDE, pose->length - first);
        for (int k = 0; k < count; k++)
            load_residue(&run, k, target, pose, first + k, weights->bonds);
        peptides(&run);
        measure(&run, TORSION_PHI);
        measure(&run, TORSION_PSI);
        for (int k = 0; k < count; k++)
            energy += run.energy[k] +
                      look_up(&run, k, &target->leanings[first + k], &pose->links[first + k], weights);
        twist(&run, TORSION_PHI);
        twist(&run, TORSION_PSI);
        for (int atom = 0; atom < PATH; atom++)
            for (int k = 0; k < count; k++) {
                Vec3 *gradient = &pose->gradient[residue_at(pose, first + k, atom)][PLACES[atom].slot];
                *gradient = vec3_add(*gradient, wide_get(&run.gradient[atom], k));
            }
    }
    return energy;
}

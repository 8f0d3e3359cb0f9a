#include "protein/packing.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protein/disulfides.h"
#include "protein/overlaps.h"

enum { MOST_WELLS = 4, WELL_SPACING = 5 }; /* the angles tried for one χ, and the fewest bins between two */

static const float HIGHEST_WELL = 6; /* a χ of more energy than this is not tried */
static const float FORGIVEN = 0.4f;  /* Å of overlap, which minimising will take away */
static const float STIFFNESS = 2;    /* per Å² of the rest */
static const float INERTIA = 0.5f;   /* what a change must gain, for each χ: a knot lies below its spline */
static const float LONGEST_BOND = 1.8f, LONGEST_SIDE_CHAIN = 6.5f; /* Å; the second from CB */

/* What other side chains count, against the backbone, in each sweep. It grows slowly, so that of two side
 * chains in one place the less sure one moves. */
static const float CROWDINGS[] = {0.15f, 0.5f, 1}, LAST_CROWDING = 2;

static const float PROLINE_PUCKERS[2][2] = {{28 * DEGREE, -34 * DEGREE}, {-26 * DEGREE, 35 * DEGREE}};

typedef struct {
    int count;
    float angles[MOST_WELLS], energies[MOST_WELLS]; /* the best first */
} Wells;

typedef struct {
    Vec3 at;
    int residue, slot;
    float weight;
} Obstacle;

/* The search for one residue's best rotamer. */
typedef struct {
    Pose *pose;
    int residue;
    Wells (*wells)[MOST_CHI];
    Obstacle *obstacles;
    int obstacle_count;
    float chi[MOST_CHI], best;
} Search;

static Wells wells_of(const float knots[ANGLE_BINS], bool half_turn) {
    int bins = half_turn ? ANGLE_BINS / 2 : ANGLE_BINS;
    bool taken[ANGLE_BINS] = {};
    Wells wells = {};
    while (wells.count < MOST_WELLS) {
        int best = -1;
        for (int bin = 0; bin < bins; bin++)
            best = !taken[bin] && knots[bin] < (best < 0 ? HIGHEST_WELL : knots[best]) ? bin : best;
        if (best < 0)
            break;
        wells.angles[wells.count] = spline_knot_angle(best);
        wells.energies[wells.count++] = knots[best];
        for (int away = 1 - WELL_SPACING; away < WELL_SPACING; away++)
            taken[(best + away + bins) % bins] = true;
    }
    return wells;
}

static float torsion_energy(const Leanings *leanings, const float *chi, int count) {
    float energy = 0, slope = 0;
    for (int k = 0; k < count; k++) {
        SplineWeights at = spline_weights(chi[k]);
        energy += spline_value(leanings->knots[TORSION_CHI + k], &at, &slope);
    }
    return energy;
}

static void find_obstacles(Search *s, float crowding) {
    const Pose *pose = s->pose;
    int bonds = 0;
    const Shape *own = pose->links[s->residue].shape;
    for (int slot = SLOT_CB; slot < own->atom_count; slot++)
        bonds = MAX(bonds, own->turns[slot] ? own->bonds[SLOT_CB][slot] : 0);
    Vec3 cb = pose->atoms[s->residue][SLOT_CB];
    float reach = MIN(LONGEST_BOND * (float)bonds, LONGEST_SIDE_CHAIN) + OVERLAP_REACH - FORGIVEN;
    s->obstacle_count = 0;
    for (int j = 0; j < pose->length; j++) {
        const Shape *shape = pose->links[j].shape;
        if (!vec3_within(pose->atoms[j][SLOT_CA], cb, reach + LONGEST_SIDE_CHAIN + LONGEST_BOND))
            continue;
        for (int slot = 0; slot < shape->atom_count; slot++) {
            float weight = !shape->turns[slot] ? 1 : j == s->residue ? 0 : crowding;
            s->obstacles[s->obstacle_count] = (Obstacle){pose->atoms[j][slot], j, slot, weight};
            s->obstacle_count += weight > 0 && vec3_within(pose->atoms[j][slot], cb, reach);
        }
    }
}

/* Of the atoms whose last χ is this one. */
static float overlap_energy(const Search *s, const Vec3 *atoms, int chi) {
    const Shape *shape = s->pose->links[s->residue].shape;
    float energy = 0;
    for (int slot = SLOT_CB + 1; slot < shape->atom_count; slot++)
        for (int k = 0; shape->turns[slot] == chi + 1 && k < s->obstacle_count; k++) {
            const Obstacle *other = &s->obstacles[k];
            if (!vec3_within(atoms[slot], other->at, OVERLAP_REACH - FORGIVEN))
                continue;
            float limit = overlaps_limit(s->pose, s->residue, slot, other->residue, other->slot);
            float overlap = wide_positive(limit - FORGIVEN - vec3_distance(atoms[slot], other->at));
            energy += other->weight * STIFFNESS * overlap * overlap;
        }
    return energy;
}

static void place(const Search *s, const float *chi, Vec3 *atoms) {
    const Placement *own = &s->pose->places[s->residue];
    shape_place(s->pose->links[s->residue].shape, own->frame, own->ca, chi, atoms);
}

/* Branch and bound, one χ at a time: no term is negative. */
static void try_from(Search *s, int chi, float energy) {
    if (chi >= MIN(s->pose->links[s->residue].shape->chi_count, MOST_CHI)) {
        s->best = energy;
        memcpy(s->pose->places[s->residue].chi, s->chi, sizeof s->chi);
        return;
    }
    const Wells *wells = &s->wells[s->residue][chi];
    for (int k = 0; k < wells->count && energy + wells->energies[k] < s->best; k++) {
        Atoms atoms;
        s->chi[chi] = wells->angles[k];
        place(s, s->chi, atoms);
        float further = energy + wells->energies[k] + overlap_energy(s, atoms, chi);
        if (further < s->best)
            try_from(s, chi + 1, further);
    }
}

static void pack_residue(Search *s, const Leanings *leanings, float crowding) {
    const Shape *shape = s->pose->links[s->residue].shape;
    const float *chi = s->pose->places[s->residue].chi;
    Vec3 *atoms = s->pose->atoms[s->residue], oxygen = atoms[SLOT_O];
    find_obstacles(s, crowding);
    s->best = torsion_energy(leanings, chi, shape->chi_count);
    for (int k = 0; k < shape->chi_count; k++)
        s->best += overlap_energy(s, atoms, k);
    s->best -= INERTIA * (float)shape->chi_count;
    try_from(s, 0, 0);
    place(s, chi, atoms);
    atoms[SLOT_O] = oxygen;
}

static Search search_create(const Target *target, Pose *pose) {
    Search s = {pose, .wells = memory_new(pose->length, sizeof *s.wells)};
    s.obstacles = NEW(Obstacle, pose->length * SHAPE_MOST_ATOMS + 1);
    for (int i = 0; i < pose->length; i++) {
        const Shape *shape = pose->links[i].shape;
        for (int chi = 0; chi < shape->chi_count; chi++)
            s.wells[i][chi] = wells_of(target->leanings[i].knots[TORSION_CHI + chi],
                                       shape->half_turn && chi == shape->chi_count - 1);
    }
    return s;
}

static void search_destroy(Search *s) {
    free(s->wells);
    free(s->obstacles);
}

static void sweep(Search *s, const Target *target, float crowding) {
    for (s->residue = 0; s->residue < target->length; s->residue++) {
        const Shape *shape = target->links[s->residue].shape;
        if (shape->chi_count && shape->letter != 'P' && s->pose->partner[s->residue] < 0)
            pack_residue(s, &target->leanings[s->residue], crowding);
    }
}

void packing_build(const Target *target, Pose *pose) {
    Search s = search_create(target, pose);
    for (int i = 0; i < pose->length; i++) {
        const Leanings *leanings = &target->leanings[i];
        for (int chi = 0; chi < MOST_CHI; chi++)
            pose->places[i].chi[chi] = s.wells[i][chi].angles[0];
        if (pose->links[i].shape->letter == 'P') {
            int pucker = torsion_energy(leanings, PROLINE_PUCKERS[1], 2) <
                         torsion_energy(leanings, PROLINE_PUCKERS[0], 2);
            memcpy(pose->places[i].chi, PROLINE_PUCKERS[pucker], sizeof *PROLINE_PUCKERS);
        }
    }
    pose->side_chains = true;
    disulfides_close(target, pose);
    pose_place(pose);
    for (int k = 0; k < COUNT(CROWDINGS); k++)
        sweep(&s, target, CROWDINGS[k]);
    search_destroy(&s);
}

void packing_improve(const Target *target, Pose *pose) {
    Search s = search_create(target, pose);
    sweep(&s, target, LAST_CROWDING);
    search_destroy(&s);
}

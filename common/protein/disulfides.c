#include "protein/disulfides.h"

#include <stdlib.h>

#include "base/memory.h"
#include "protein/energy.h"

static const float REACH = 5;  /* Å between the CB atoms; about 3.9 in a closed bond */
static const float STRAIN = 2; /* the cost of each Å² that the backbone must then give */
static const float MOST_COST = 7;

typedef struct {
    int residue;
    Vec3 cb, sg[ANGLE_BINS]; /* for χ1 at each knot */
} Cysteine;

typedef struct {
    int residues[2], bins[2];
    float cost;
} Bridge;

static void swing(Cysteine *cysteine, const Pose *pose, int i) {
    Atoms atoms;
    for (int bin = 0; bin < ANGLE_BINS; bin++) {
        shape_place(pose->links[i].shape, pose->places[i].frame, pose->places[i].ca,
                    (float[MOST_CHI]){spline_knot_angle(bin)}, atoms);
        cysteine->sg[bin] = atoms[SLOT_SG];
    }
    cysteine->residue = i;
    cysteine->cb = atoms[SLOT_CB];
}

static Bridge best_bridge(const Target *target, const Cysteine *a, const Cysteine *b) {
    Bridge best = {{a->residue, b->residue}, .cost = INFINITY};
    for (int own = 0; own < ANGLE_BINS; own++)
        for (int other = 0; other < ANGLE_BINS; other++) {
            Vec3 errors = {vec3_distance(a->sg[own], b->sg[other]) - DISULFIDE_LENGTH,
                           vec3_distance(a->cb, b->sg[other]) - DISULFIDE_SPAN,
                           vec3_distance(a->sg[own], b->cb) - DISULFIDE_SPAN};
            float cost = STRAIN * vec3_dot(errors, errors) +
                         target->leanings[a->residue].knots[TORSION_CHI][own] +
                         target->leanings[b->residue].knots[TORSION_CHI][other];
            if (cost < best.cost)
                best = (Bridge){{a->residue, b->residue}, {own, other}, cost};
        }
    return best;
}

static int cheapest_first(const void *first, const void *second) {
    const Bridge *a = first, *b = second;
    if (a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    return a->residues[0] != b->residues[0] ? a->residues[0] - b->residues[0] : a->residues[1] - b->residues[1];
}

void disulfides_close(const Target *target, Pose *pose) {
    Cysteine *cysteines = nullptr;
    Bridge *bridges = nullptr;
    int count = 0, bridge_count = 0;
    for (int i = 0; i < pose->length; i++)
        if (pose->links[i].shape->letter == 'C')
            swing(APPEND(cysteines, count), pose, i);
    for (int a = 0; a < count; a++)
        for (int b = a + 1; b < count;
             b++) /* neighbours in the chain can join only by twisting their peptide */
            if (cysteines[b].residue - cysteines[a].residue > 1 &&
                vec3_within(cysteines[a].cb, cysteines[b].cb, REACH))
                *APPEND(bridges, bridge_count) = best_bridge(target, &cysteines[a], &cysteines[b]);
    if (bridge_count)
        qsort(bridges, bridge_count, sizeof(Bridge), cheapest_first);
    for (int k = 0; k < bridge_count && bridges[k].cost < MOST_COST; k++) {
        const int *residues = bridges[k].residues;
        if (pose->partner[residues[0]] >= 0 || pose->partner[residues[1]] >= 0)
            continue;
        for (int end = 0; end < 2; end++) {
            pose->partner[residues[end]] = residues[1 - end];
            pose->places[residues[end]].chi[0] = spline_knot_angle(bridges[k].bins[end]);
        }
    }
    free(cysteines);
    free(bridges);
}

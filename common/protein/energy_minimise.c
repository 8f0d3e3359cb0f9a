/* energy_minimise. A residue's variables are its shift, its turn as the vector part of a quaternion (1, v), and
 * the changes of its χ angles, all from where it started and each scaled by how stiffly it is held. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protein/energy.h"
#include "protein/lbfgs.h"

enum { SHIFT = 0, TURN = 3, CHI = 6 };

static const float LONGEST_SHIFT = 1.5f, LONGEST_TURN = 0.6f; /* Å and radians, in one step */
static const float TOLERANCE = 0.01f;

/* How stiffly each term holds a variable, at a weight of 1. These need only be roughly right: the minimiser
 * learns the rest. */
static const float BONDS_ON_SHIFT = 1200, BONDS_ON_TURN = 1000, BONDS_ON_CHI = 1000;
static const float TORSIONS_ON_TURN = 50, TORSIONS_ON_CHI = 30, OVERLAPS_ON_TURN = 3;

typedef struct {
    const Target *target;
    const Weights *weights;
    Pose *pose;
    Overlaps overlaps;
    Placement *origins;
    float *scales, *longest_steps;
    int count;
} Descent;

static int chi_count(const Pose *pose, int i) {
    return pose->side_chains ? pose->links[i].shape->chi_count : 0;
}

static void add_variables(Descent *d, int count, float stiffness, float longest) {
    for (int k = 0; k < count; k++, d->count++) {
        d->scales[d->count] = 1 / sqrtf(stiffness);
        d->longest_steps[d->count] = longest / d->scales[d->count];
    }
}

static void list_variables(Descent *d) {
    const Restraints *r = &d->target->restraints;
    const Weights *w = d->weights;
    for (int i = 0; i < d->pose->length; i++) {
        const Shape *shape = d->pose->links[i].shape;
        float shift = w->restraints * r->shift_stiffness[i] + w->bonds * BONDS_ON_SHIFT + w->overlaps;
        float turn = w->restraints * r->turn_stiffness[i] + w->bonds * BONDS_ON_TURN +
                     w->overlaps * OVERLAPS_ON_TURN + (w->torsions + w->ramachandran) * TORSIONS_ON_TURN;
        add_variables(d, 3, shift, LONGEST_SHIFT);
        add_variables(d, 3, 4 * turn, LONGEST_TURN / 2); /* v is half the angle */
        float tied = shape->letter == 'P' || d->pose->partner[i] >= 0 ? w->bonds * BONDS_ON_CHI : 0;
        for (int chi = 0, moved = shape->atom_count - SLOT_CB - 1; chi < chi_count(d->pose, i); chi++, moved--)
            add_variables(d, 1, TORSIONS_ON_CHI + w->overlaps * (float)moved + tied, LONGEST_TURN);
    }
}

static Vec3 scaled(const float *x, const float *scales, int first) {
    return vec3_scale(vec3_load(x + first), scales[first]);
}

static void move(Descent *d, const float *x) {
    for (int i = 0, first = 0; i < d->pose->length; first += CHI + chi_count(d->pose, i++)) {
        const Placement *origin = &d->origins[i];
        Placement *place = &d->pose->places[i];
        place->ca = vec3_add(origin->ca, scaled(x, d->scales, first + SHIFT));
        place->frame =
            rotation_compose(rotation_of_quaternion(1, scaled(x, d->scales, first + TURN)), origin->frame);
        for (int chi = 0, k = first + CHI; chi < chi_count(d->pose, i); chi++, k++)
            place->chi[chi] = origin->chi[chi] + x[k] * d->scales[k];
    }
}

static double evaluate(void *context, const float *x, float *gradient) {
    Descent *d = context;
    move(d, x);
    double energy = energy_of(d->target, d->weights, d->pose, &d->overlaps);
    for (int i = 0, first = 0; i < d->pose->length; first += CHI + chi_count(d->pose, i++)) {
        const Slopes *slopes = &d->pose->slopes[i];
        Vec3 v = scaled(x, d->scales, first + TURN), turn = vec3_add(slopes->turn, vec3_cross(slopes->turn, v));
        vec3_store(gradient + first + SHIFT, vec3_scale(slopes->shift, d->scales[first + SHIFT]));
        vec3_store(gradient + first + TURN,
                   vec3_scale(turn, 2 / (1 + vec3_dot(v, v)) * d->scales[first + TURN]));
        for (int chi = 0, k = first + CHI; chi < chi_count(d->pose, i); chi++, k++)
            gradient[k] = slopes->chi[chi] * d->scales[k];
    }
    return energy;
}

double energy_minimise(const Target *target, const Weights *weights, Pose *pose, int evaluations) {
    int most = pose->length * (CHI + MOST_CHI);
    Descent d = {target,
                 weights,
                 pose,
                 .origins = NEW(Placement, pose->length),
                 .scales = NEW(float, most),
                 .longest_steps = NEW(float, most)};
    memcpy(d.origins, pose->places, pose->length * sizeof(Placement));
    list_variables(&d);
    float *x = NEW(float, d.count);
    double energy =
        lbfgs_minimise(&(Objective){d.count, evaluate, &d, d.longest_steps, TOLERANCE}, x, evaluations);
    move(&d, x);
    pose_place(pose);
    overlaps_destroy(&d.overlaps);
    free(x);
    free(d.origins);
    free(d.scales);
    free(d.longest_steps);
    return energy;
}

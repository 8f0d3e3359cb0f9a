#include "protein/pose.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* O = C + these times (C - CA) and (C - N). That is exact for an ideal peptide, and needs no square roots. */
static const float OXYGEN_FROM_CA = 0.7545f, OXYGEN_FROM_N = 0.8867f;

Pose pose_create(int length, const Link *links) {
    Pose pose = {length, links, NEW(Placement, length), .partner = NEW(int, length)};
    pose.atoms = NEW(Atoms, length);
    pose.gradient = NEW(Atoms, length);
    pose.slopes = NEW(Slopes, length);
    for (int i = 0; i < length; i++)
        pose.partner[i] = -1;
    return pose;
}

void pose_destroy(Pose *pose) {
    free(pose->places);
    free(pose->partner);
    free(pose->atoms);
    free(pose->gradient);
    free(pose->slopes);
    *pose = (Pose){};
}

void pose_place(Pose *pose) {
    for (int i = 0; i < pose->length; i++) {
        const Shape *shape = pose->links[i].shape;
        const Placement *place = &pose->places[i];
        if (pose->side_chains)
            shape_place(shape, place->frame, place->ca, place->chi, pose->atoms[i]);
        else
            for (int slot = 0; slot < pose_atom_count(pose, i); slot++)
                pose->atoms[i][slot] = vec3_add(place->ca, rotation_apply(place->frame, shape->local[slot]));
        if (pose->links[i].bonded) {
            Vec3 *before = pose->atoms[i - 1], c = before[SLOT_C];
            before[SLOT_O] = vec3_along(vec3_along(c, vec3_sub(c, before[SLOT_CA]), OXYGEN_FROM_CA),
                                        vec3_sub(c, pose->atoms[i][SLOT_N]), OXYGEN_FROM_N);
        }
    }
    memset(pose->gradient, 0, pose->length * sizeof(Atoms));
}

static void pass_on_oxygen(Vec3 *own, Vec3 *next) {
    own[SLOT_C] = vec3_along(own[SLOT_C], own[SLOT_O], 1 + OXYGEN_FROM_CA + OXYGEN_FROM_N);
    own[SLOT_CA] = vec3_along(own[SLOT_CA], own[SLOT_O], -OXYGEN_FROM_CA);
    next[SLOT_N] = vec3_along(next[SLOT_N], own[SLOT_O], -OXYGEN_FROM_N);
    own[SLOT_O] = vec3(0, 0, 0);
}

/* Sums inwards, so that each χ meets the force and the torque on all that it moves. */
static void gather_residue(const Shape *shape, int count, const Vec3 *atoms, const Vec3 *gradient,
                           Slopes *slopes) {
    Vec3 force = {}, torque = {}, ca = atoms[SLOT_CA];
    for (int slot = count - 1; slot >= 0; slot--) {
        if (slot > SLOT_CB && !shape->turns[slot]) { /* OXT */
            slopes->shift = vec3_add(slopes->shift, gradient[slot]);
            slopes->turn = vec3_add(slopes->turn, vec3_cross(vec3_sub(atoms[slot], ca), gradient[slot]));
            continue;
        }
        force = vec3_add(force, gradient[slot]);
        torque = vec3_add(torque, vec3_cross(vec3_sub(atoms[slot], ca), gradient[slot]));
        if (slot > SLOT_CB && shape->turns[slot] > shape->turns[slot - 1]) {
            int chi = shape->turns[slot] - 1;
            Vec3 pivot = atoms[shape->pivot[chi]],
                 axis = vec3_sub(pivot, chi ? atoms[shape->pivot[chi - 1]] : ca);
            slopes->chi[chi] +=
                vec3_dot(vec3_unit(axis), vec3_sub(torque, vec3_cross(vec3_sub(pivot, ca), force)));
        }
    }
    slopes->shift = vec3_add(slopes->shift, force);
    slopes->turn = vec3_add(slopes->turn, torque);
}

void pose_gather(Pose *pose) {
    for (int i = 0; i < pose->length; i++) {
        if (pose->links[i + 1].bonded)
            pass_on_oxygen(pose->gradient[i], pose->gradient[i + 1]);
        gather_residue(pose->links[i].shape, pose_atom_count(pose, i), pose->atoms[i], pose->gradient[i],
                       &pose->slopes[i]);
    }
}

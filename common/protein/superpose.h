/* The rigid motion that brings one set of points closest to another. */
#pragma once

#include "protein/chain.h"

typedef struct {
    Rotation rotation;
    Vec3 shift; /* after the rotation */
} Motion;

static inline Vec3 motion_apply(Motion motion, Vec3 point) {
    return vec3_add(rotation_apply(motion.rotation, point), motion.shift);
}

/* Points that move, and the fixed points that they belong on, an axis at a time. */
typedef struct {
    int count;
    float *moving[3], *fixed[3];
} Pairs;

Pairs pairs_create(int capacity); /* with none yet */
void pairs_destroy(Pairs *pairs);
void pairs_add(Pairs *pairs, Vec3 moving, Vec3 fixed);
Pairs pairs_part(const Pairs *pairs, int first, int count); /* a view */

/* Replaces the pairs by the CA atoms of each residue i of `fixed` and residue partner[i] of `moving`, where
 * that is not -1. */
void pairs_of_chains(Pairs *pairs, const Chain *fixed, const Chain *moving, const int *partner);

/* The least-squares motion, which is never a reflection. `weights` may be nullptr. */
Motion superpose(const Pairs *pairs, const float *weights);

void superpose_squared_distances(const Pairs *pairs, Motion motion, float *squared);
float superpose_rmsd(const Pairs *pairs); /* after the best motion */

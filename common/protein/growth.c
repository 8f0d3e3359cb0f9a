#include "protein/growth.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"

static const float LOOSE_STEP =
    10; /* Å from the last residue placed, for one that nothing ties to the others */

/* The weighted sum of the places that others propose for a residue's Cβ and axes. */
typedef struct {
    Vec3 cb, x, y;
    float weight;
    bool placed;
} Votes;

typedef struct {
    float distance, weight;
    Vec3 there, back, omega;
} Relation;

static Relation relation_of(const Restraints *r, int from, int to) {
    int i = MIN(from, to), j = MAX(from, to), k = j % WIDE;
    for (const AngleRun *run = r->angles + r->first_angles[i]; run < r->angles + r->first_angles[i + 1]; run++)
        if (run->run == j / WIDE) {
            float sure = fminf(run->omega_stiffness[k], fminf(run->there_stiffness[k], run->back_stiffness[k]));
            float distance = run->distances->cb[k], weight = sure / (1 + distance);
            return (Relation){distance, weight * weight, wide_get(from < to ? &run->there : &run->back, k),
                              wide_get(from < to ? &run->back : &run->there, k),
                              vec3_unit(vec3(run->cosine[k], run->sine[k], 0))};
        }
    return (Relation){};
}

/* The line between the two Cβ, with the other's CA-Cβ beside it, makes the same frame in both residues' terms.
 */
static void vote(Votes *votes, Vec3 cb, Rotation axes, Relation relation) {
    Vec3 zero = {}, line = rotation_apply(axes, relation.there);
    Rotation own = rotation_of_backbone(axes.z, zero, line);
    Vec3 beside = vec3_along(vec3_scale(own.y, relation.omega.x), own.z, relation.omega.y);
    Rotation global = rotation_of_backbone(beside, zero, line);
    Rotation local = rotation_of_backbone(vec3(0, 0, 1), zero, vec3_scale(relation.back, -1));
    votes->cb = vec3_along(votes->cb, vec3_along(cb, line, relation.distance), relation.weight);
    votes->x =
        vec3_along(votes->x, rotation_apply(global, rotation_undo(local, vec3(1, 0, 0))), relation.weight);
    votes->y =
        vec3_along(votes->y, rotation_apply(global, rotation_undo(local, vec3(0, 1, 0))), relation.weight);
    votes->weight += relation.weight;
}

void growth_start(const Restraints *r, uint64_t key, Placement *places) {
    const Rotation identity = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    LocalAnchor anchor = restraints_anchor();
    Votes *votes = NEW(Votes, r->length);
    Vec3 cb = {};
    for (int i = (int)(random_bits(key, 0) % r->length); i >= 0;) {
        Rotation axes = identity;
        cb.x += LOOSE_STEP;
        if (votes[i].weight > 1e-20f) {
            float share = 1 / votes[i].weight;
            cb = vec3_scale(votes[i].cb, share);
            axes = rotation_of_backbone(vec3_scale(votes[i].y, share), vec3(0, 0, 0),
                                        vec3_scale(votes[i].x, share));
        }
        votes[i].placed = true;
        places[i].frame = rotation_compose(axes, rotation_relative(anchor.axes, identity));
        places[i].ca = vec3_sub(cb, rotation_apply(places[i].frame, anchor.cb));
        int next = -1;
        for (int j = 0; j < r->length; j++) {
            if (votes[j].placed)
                continue;
            Relation relation = relation_of(r, i, j);
            relation.weight *= random_uniform(key, 1 + (uint64_t)i * r->length + j);
            if (relation.weight > 0)
                vote(&votes[j], cb, axes, relation);
            next = next < 0 || votes[j].weight > votes[next].weight ? j : next;
        }
        i = next;
    }
    free(votes);
}

#include "protein/overlaps.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protein/wide.h"

/* All in Å. */
static const float SKIN = 1.2f;         /* pairs are listed this far beyond their limit */
static const float POLAR_LIMIT = 2.7f;  /* any two polar atoms may share a hydrogen */
static const float SLACK = 0.1f;        /* taken off the sum of two radii */
static const float CLOSE_SLACK = 0.3f;  /* or this, four bonds apart, as a helix's O and the next C are */
static const float DEEPEST_FELT = 0.6f; /* a deeper overlap pushes no harder, so a tangle cannot tear a bond */
static const float DEEP = 0.4f;
static const float BOND_BEST = 1.95f, BOND_RANGE = 1.2f; /* from H to O, and the pull's reach either side */

/* Bondi's. */
static float radius(char element) {
    return element == 'C' ? 1.7f : element == 'N' ? 1.55f : element == 'O' ? 1.52f : 1.8f;
}

static bool is_polar(char element) {
    return element == 'N' || element == 'O';
}

/* For i <= j; any number above 4 stands for many. */
static int bonds_between(const Pose *pose, int i, int a, int j, int b) {
    const Shape *first = pose->links[i].shape, *second = pose->links[j].shape;
    int bonds = i == j ? first->bonds[a][b] : SHAPE_MOST_ATOMS;
    if (j == i + 1 && pose->links[j].bonded)
        bonds = first->bonds[a][SLOT_C] + 1 + second->bonds[SLOT_N][b];
    if (j == i + 2 && pose->links[j - 1].bonded && pose->links[j].bonded)
        bonds = first->bonds[a][SLOT_C] + 4 + second->bonds[SLOT_N][b];
    if (pose->partner[i] == j)
        bonds = MIN(bonds, first->bonds[a][SLOT_SG] + 1 + second->bonds[SLOT_SG][b]);
    return bonds;
}

float overlaps_limit(const Pose *pose, int i, int a, int j, int b) {
    int bonds = i <= j ? bonds_between(pose, i, a, j, b) : bonds_between(pose, j, b, i, a);
    char first = pose->links[i].shape->element[a], second = pose->links[j].shape->element[b];
    if (bonds <= 3)
        return 0;
    if (is_polar(first) && is_polar(second))
        return POLAR_LIMIT;
    return radius(first) + radius(second) - (bonds == 4 ? CLOSE_SLACK : SLACK);
}

void overlaps_destroy(Overlaps *overlaps) {
    free(overlaps->contacts);
    free(overlaps->bonds);
    free(overlaps->found_at);
    *overlaps = (Overlaps){};
}

typedef struct {
    Vec3 centre;
    float radius;
} Ball;

static Ball ball_around(const Vec3 *atoms, int count) {
    Ball ball = {};
    for (int slot = 0; slot < count; slot++)
        ball.centre = vec3_along(ball.centre, atoms[slot], 1 / (float)count);
    for (int slot = 0; slot < count; slot++)
        ball.radius = MAX(ball.radius, vec3_distance(ball.centre, atoms[slot]));
    return ball;
}

/* The balls of a run of WIDE residues, or one residue's atoms as balls of no size. */
typedef struct {
    WideVec3 centres;
    float radii[WIDE];
} Balls;

static_assert(SHAPE_MOST_ATOMS <= WIDE, "a residue's atoms are tested at once");

/* A bit for each of the first `count` balls that may have a contact with this one. */
WIDE_PART unsigned touching(const Balls *balls, int count, Ball ball) {
    unsigned bits = 0;
#pragma GCC unroll 1
    for (int k = 0; k < WIDE; k++)
        bits |= (unsigned)vec3_within(wide_get(&balls->centres, k), ball.centre,
                                      balls->radii[k] + ball.radius + OVERLAP_REACH + SKIN)
                << k;
    return bits & ((1u << MIN(count, WIDE)) - 1);
}

WIDE_PART void list_pair(Overlaps *o, const Pose *pose, const Balls *atoms, int i, int j, Ball second) {
    if (o->count + SHAPE_MOST_ATOMS * SHAPE_MOST_ATOMS > o->capacity) {
        o->capacity = 2 * o->count + SHAPE_MOST_ATOMS * SHAPE_MOST_ATOMS;
        o->contacts = memory_resize(o->contacts, o->capacity, sizeof(Contact));
    }
    for (unsigned ours = touching(&atoms[i], pose_atom_count(pose, i), second); ours; ours &= ours - 1) {
        int a = __builtin_ctz(ours);
        Vec3 at = pose->atoms[i][a];
        unsigned theirs = touching(&atoms[j], pose_atom_count(pose, j), (Ball){at, 0});
        for (theirs &= i == j ? ~1u << a : ~0u; theirs; theirs &= theirs - 1) {
            int b = __builtin_ctz(theirs);
            float limit = overlaps_limit(pose, i, a, j, b);
            o->contacts[o->count] = (Contact){i * SHAPE_MOST_ATOMS + a, j * SHAPE_MOST_ATOMS + b, limit};
            o->count += limit > 0 && vec3_within(at, pose->atoms[j][b], limit + SKIN);
        }
    }
}

static void list_hydrogen_bond(Overlaps *o, const Pose *pose, int donor, int acceptor) {
    const Link *link = &pose->links[donor];
    if (link->bonded && link->shape->letter != 'P' && abs(donor - acceptor) > 2 &&
        vec3_within(pose->atoms[donor][SLOT_N], pose->atoms[acceptor][SLOT_O],
                    1 + BOND_BEST + BOND_RANGE + SKIN))
        *APPEND(o->bonds, o->bond_count) = (HydrogenBond){donor, acceptor};
}

WIDE_FUNCTION static void list_contacts(Overlaps *o, const Pose *pose) {
    Balls *residues = NEW(Balls, DIVIDE_UP(pose->length, WIDE)), *atoms = NEW(Balls, pose->length);
    o->count = o->bond_count = 0;
    for (int j = 0; j < pose->length; j++) {
        Ball ball = ball_around(pose->atoms[j], pose_atom_count(pose, j));
        wide_set(&residues[j / WIDE].centres, j % WIDE, ball.centre);
        residues[j / WIDE].radii[j % WIDE] = ball.radius;
        for (int slot = 0; slot < pose_atom_count(pose, j); slot++)
            wide_set(&atoms[j].centres, slot, pose->atoms[j][slot]);
        for (int first = 0; first <= j; first += WIDE)
            for (unsigned near = touching(&residues[first / WIDE], j + 1 - first, ball); near;
                 near &= near - 1) {
                int i = first + __builtin_ctz(near);
                list_pair(o, pose, atoms, i, j, ball);
                list_hydrogen_bond(o, pose, i, j);
                list_hydrogen_bond(o, pose, j, i);
            }
    }
    free(residues);
    free(atoms);
    if (!o->found_at)
        o->found_at = NEW(Atoms, pose->length);
    memcpy(o->found_at, pose->atoms, pose->length * sizeof(Atoms));
}

static bool has_moved(const Overlaps *o, const Pose *pose) {
    for (int i = 0; i < pose->length; i++)
        for (int slot = 0; slot < pose_atom_count(pose, i); slot++)
            if (!vec3_within(o->found_at[i][slot], pose->atoms[i][slot], SKIN / 2))
                return true;
    return false;
}

double overlaps_energy(Overlaps *o, Pose *pose, float stiffness) {
    if (!o->found_at || has_moved(o, pose))
        list_contacts(o, pose);
    const Vec3 *atoms = (const Vec3 *)pose->atoms;
    Vec3 *gradient = (Vec3 *)pose->gradient;
    double energy = 0;
    for (const Contact *c = o->contacts; c < o->contacts + o->count; c++) {
        if (!vec3_within(atoms[c->first], atoms[c->second], c->limit))
            continue;
        Vec3 apart = vec3_sub(atoms[c->second], atoms[c->first]);
        float distance = vec3_length(apart), overlap = c->limit - distance, felt = MIN(overlap, DEEPEST_FELT),
              push = stiffness * felt / distance;
        energy += felt * (2 * overlap - felt);
        gradient[c->first] = vec3_along(gradient[c->first], apart, push);
        gradient[c->second] = vec3_along(gradient[c->second], apart, -push);
    }
    return stiffness * energy / 2;
}

/* H = N + these times (N - C) and (N - CA), as pose.c places O. */
static const float HYDROGEN_FROM_C = 0.772f, HYDROGEN_FROM_CA = 0.704f;

double overlaps_hydrogen_bonds(const Overlaps *o, Pose *pose, float depth) {
    double energy = 0;
    for (int k = 0; k < o->bond_count; k++) {
        int i = o->bonds[k].donor, j = o->bonds[k].acceptor;
        Vec3 n = pose->atoms[i][SLOT_N], from_c = vec3_sub(n, pose->atoms[i - 1][SLOT_C]);
        Vec3 h = vec3_along(vec3_along(n, from_c, HYDROGEN_FROM_C), vec3_sub(n, pose->atoms[i][SLOT_CA]),
                            HYDROGEN_FROM_CA);
        if (!vec3_within(h, pose->atoms[j][SLOT_O], BOND_BEST + BOND_RANGE))
            continue;
        Vec3 apart = vec3_sub(h, pose->atoms[j][SLOT_O]);
        float distance = vec3_length(apart), off = (distance - BOND_BEST) / BOND_RANGE,
              bump = wide_positive(1 - off * off);
        energy -= depth * bump * bump;
        Vec3 pull = vec3_scale(apart, 4 * depth * bump * off / BOND_RANGE / distance), *own = pose->gradient[i];
        own[SLOT_N] = vec3_along(own[SLOT_N], pull, 1 + HYDROGEN_FROM_C + HYDROGEN_FROM_CA);
        own[SLOT_CA] = vec3_along(own[SLOT_CA], pull, -HYDROGEN_FROM_CA);
        pose->gradient[i - 1][SLOT_C] = vec3_along(pose->gradient[i - 1][SLOT_C], pull, -HYDROGEN_FROM_C);
        pose->gradient[j][SLOT_O] = vec3_sub(pose->gradient[j][SLOT_O], pull);
    }
    return energy;
}

int overlaps_count_deep(const Pose *pose) {
    Overlaps o = {};
    list_contacts(&o, pose);
    const Vec3 *atoms = (const Vec3 *)pose->atoms;
    int count = 0;
    for (int k = 0; k < o.count; k++)
        count += vec3_within(atoms[o.contacts[k].first], atoms[o.contacts[k].second],
                             o.contacts[k].limit + SLACK - DEEP);
    overlaps_destroy(&o);
    return count;
}

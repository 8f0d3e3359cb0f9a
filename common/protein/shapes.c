#include "protein/shapes.h"

#include <string.h>

#include "protein/chain.h"

/* An atom from the three before it in the residue's tree, in Å and degrees. Where a χ angle turns the atom
 * about the bond before its own, the torsion is added to that χ. */
typedef struct {
    float length, angle, torsion;
} Step;

typedef struct {
    int chi_count;
    Step steps[RESIDUE_MOST_ATOMS - SLOT_CB - 1]; /* the slots after CB */
} SideChain;

// clang-format off
static const SideChain SIDE_CHAINS[RESIDUE_KINDS] = {
    /* A */ {},
    /* R */ {4, {{1.520f, 114.1f, 0}, {1.520f, 111.3f, 0}, {1.460f, 112.0f, 0}, {1.329f, 124.2f, 0},
                 {1.326f, 120.0f, 0}, {1.326f, 120.0f, 180}}},
    /* N */ {2, {{1.516f, 112.6f, 0}, {1.231f, 120.8f, 0}, {1.328f, 116.4f, 180}}},
    /* D */ {2, {{1.516f, 112.6f, 0}, {1.249f, 118.4f, 0}, {1.249f, 118.4f, 180}}},
    /* C */ {1, {{1.808f, 114.4f, 0}}},
    /* Q */ {3, {{1.520f, 114.1f, 0}, {1.516f, 112.6f, 0}, {1.231f, 120.8f, 0}, {1.328f, 116.4f, 180}}},
    /* E */ {3, {{1.520f, 114.1f, 0}, {1.516f, 112.6f, 0}, {1.249f, 118.4f, 0}, {1.249f, 118.4f, 180}}},
    /* G */ {},
    /* H */ {2, {{1.497f, 113.8f, 0}, {1.378f, 122.7f, 0}, {1.356f, 131.2f, 180}, {1.321f, 109.3f, 180},
                 {1.374f, 107.2f, 180}}},
    /* I */ {2, {{1.530f, 110.4f, 0}, {1.521f, 110.5f, -123}, {1.513f, 113.8f, 0}}},
    /* L */ {2, {{1.530f, 116.3f, 0}, {1.521f, 110.7f, 0}, {1.521f, 110.7f, 123}}},
    /* K */ {4, {{1.520f, 114.1f, 0}, {1.520f, 111.3f, 0}, {1.520f, 111.3f, 0}, {1.489f, 111.9f, 0}}},
    /* M */ {3, {{1.520f, 114.1f, 0}, {1.803f, 112.7f, 0}, {1.791f, 100.9f, 0}}},
    /* F */ {2, {{1.502f, 113.8f, 0}, {1.384f, 120.7f, 0}, {1.384f, 120.7f, 180}, {1.382f, 120.7f, 180},
                 {1.382f, 120.7f, 180}, {1.382f, 120.0f, 0}}},
    /* P */ {2, {{1.492f, 104.5f, 0}, {1.503f, 105.0f, 0}}},
    /* S */ {1, {{1.417f, 111.1f, 0}}},
    /* T */ {1, {{1.433f, 109.6f, 0}, {1.521f, 110.5f, -120}}},
    /* W */ {2, {{1.498f, 113.6f, 0}, {1.365f, 126.9f, 0}, {1.433f, 126.8f, 180}, {1.374f, 110.2f, 180},
                 {1.409f, 107.2f, 180}, {1.398f, 133.9f, 0}, {1.394f, 122.4f, 180}, {1.382f, 118.6f, 180},
                 {1.368f, 117.5f, 0}}},
    /* Y */ {2, {{1.512f, 113.9f, 0}, {1.389f, 120.9f, 0}, {1.389f, 120.9f, 180}, {1.382f, 121.2f, 180},
                 {1.382f, 121.2f, 180}, {1.378f, 119.6f, 0}, {1.376f, 119.9f, 180}}},
    /* V */ {1, {{1.521f, 110.5f, 0}, {1.521f, 110.5f, 123}}},
    /* X */ {},
};
// clang-format on

/* The bonds and angles at CA. The last row serves every other residue. */
static const struct Centre {
    const char *letters;
    float n, c, cb, n_c, n_cb, c_cb;
} CENTRES[] = {
    {"G", 1.451f, 1.516f, 0, 112.5f, 0, 0},
    {"P", 1.466f, 1.525f, 1.530f, 111.8f, 103.0f, 111.0f},
    {"A", 1.458f, 1.525f, 1.521f, 111.2f, 110.4f, 110.5f},
    {"ITV", 1.458f, 1.525f, 1.540f, 110.0f, 111.5f, 110.5f},
    {RESIDUE_LETTERS, 1.458f, 1.525f, 1.530f, 111.2f, 110.5f, 110.1f},
};

static const Step CARBOXYLATE = {1.249f, 118.4f, CHAIN_TERMINAL_PSI / DEGREE};

static Vec3 step_from(const Vec3 *atoms, int a, int b, int c, Step step) {
    return vec3_place(atoms[a], atoms[b], atoms[c], step.length, step.angle * DEGREE, step.torsion * DEGREE);
}

static void place_backbone(Shape *shape) {
    const struct Centre *at = CENTRES;
    while (!strchr(at->letters, shape->letter))
        at++;
    float n_c = at->n_c * DEGREE, n_cb = at->n_cb * DEGREE;
    Vec3 *atoms = shape->local;
    atoms[SLOT_N] = vec3(at->n * cosf(n_c), at->n * sinf(n_c), 0);
    atoms[SLOT_C] = vec3(at->c, 0, 0);
    Step oxygen = {CARBOXYLATE.length, CARBOXYLATE.angle, CARBOXYLATE.torsion + 180};
    atoms[SLOT_O] = step_from(atoms, SLOT_N, SLOT_CA, SLOT_C, oxygen);
    if (shape->atom_count > SLOT_CB) { /* the spherical law of cosines; the negative root is the L form */
        float cosine = (cosf(at->c_cb * DEGREE) - cosf(n_c) * cosf(n_cb)) / (sinf(n_c) * sinf(n_cb));
        atoms[SLOT_CB] =
            step_from(atoms, SLOT_C, SLOT_N, SLOT_CA, (Step){at->cb, at->n_cb, -acosf(cosine) / DEGREE});
    }
}

static void place_side_chain(Shape *shape, const ResidueType *type, const SideChain *side) {
    const int8_t *parent = type->parent;
    for (int slot = SLOT_CB + 1; slot < type->atom_count; slot++) {
        int c = (uint8_t)parent[slot], b = (uint8_t)parent[c], chi = (uint8_t)shape->turns[c];
        shape->local[slot] = step_from(shape->local, parent[b], b, c, side->steps[slot - SLOT_CB - 1]);
        shape->turns[slot] = (int8_t)MIN(chi + 1, side->chi_count);
        if (chi < side->chi_count) {
            shape->pivot[chi] = (int8_t)c;
            shape->axis[chi] = vec3_unit(vec3_sub(shape->local[c], shape->local[b]));
        }
    }
}

static void count_bonds(Shape *shape, const ResidueType *type) {
    int count = shape->atom_count;
    for (int a = 0; a < count; a++)
        for (int b = 0; b < count; b++) {
            bool oxt = MAX(a, b) == type->atom_count;
            bool bonded = oxt ? MIN(a, b) == SLOT_C : residue_bonded(type, a, b);
            shape->bonds[a][b] = (int8_t)(a == b ? 0 : bonded ? 1 : SHAPE_MOST_ATOMS);
        }
    for (int via = 0; via < count; via++)
        for (int a = 0; a < count; a++)
            for (int b = 0; b < count; b++)
                shape->bonds[a][b] =
                    (int8_t)MIN(shape->bonds[a][b], shape->bonds[a][via] + shape->bonds[via][b]);
}

static float span(float first, float degrees, float second) {
    return sqrtf(first * first + second * second - 2 * first * second * cosf(degrees * DEGREE));
}

static Peptide peptide_before(const Shape *shape) {
    bool proline = shape->letter == 'P';
    float length = proline ? 1.341f : 1.329f, ca_c = CENTRES[COUNT(CENTRES) - 1].c;
    return (Peptide){length, span(ca_c, proline ? 116.9f : 116.2f, length),
                     span(length, proline ? 122.6f : 121.7f, vec3_length(shape->local[SLOT_N]))};
}

Shape shape_create(int kind, bool terminal) {
    const ResidueType *type = residue_type(kind);
    Shape shape = {RESIDUE_LETTERS[kind], type->atom_count, .chi_count = SIDE_CHAINS[kind].chi_count};
    shape.half_turn = strchr("DEFY", shape.letter);
    place_backbone(&shape);
    place_side_chain(&shape, type, &SIDE_CHAINS[kind]);
    shape.peptide = peptide_before(&shape);
    for (int slot = 0; slot < type->atom_count; slot++)
        shape.element[slot] = *residue_atom_name(type->atoms[slot]);
    if (terminal) {
        shape.element[shape.atom_count] = 'O';
        shape.local[shape.atom_count++] = step_from(shape.local, SLOT_N, SLOT_CA, SLOT_C, CARBOXYLATE);
    }
    count_bonds(&shape, type);
    return shape;
}

void shape_place(const Shape *shape, Rotation frame, Vec3 ca, const float *chi, Vec3 *atoms) {
    Rotation turned = frame;
    Vec3 origin = ca;
    for (int slot = 0, done = 0; slot < shape->atom_count; slot++) {
        if (shape->turns[slot] > done) {
            Vec3 turn = vec3_scale(shape->axis[done], sinf(chi[done] / 2));
            turned = rotation_compose(turned, rotation_of_quaternion(cosf(chi[done] / 2), turn));
            origin =
                vec3_sub(atoms[shape->pivot[done]], rotation_apply(turned, shape->local[shape->pivot[done]]));
            done++;
        }
        atoms[slot] = shape->turns[slot] ? vec3_add(origin, rotation_apply(turned, shape->local[slot]))
                                         : vec3_add(ca, rotation_apply(frame, shape->local[slot]));
    }
}

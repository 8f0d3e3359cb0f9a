#include "protein/template.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "protein/superpose.h"

enum { BACKBONE_ATOMS = SLOT_C + 1 };
enum { SHAPE_HELIX, SHAPE_TURN, SHAPE_BEND, SHAPE_STRAND };

static const float UNIT = 0.02f;       /* Å: shorts then reach 655 Å from the middle residue */
static const float NEIGHBOURHOOD = 10; /* Å, and the counts within it that divide the burials */
static const int BURIAL_LIMITS[BURIALS - 1] = {13, 20};
static const float HELIX_SPAN = 7.5f, HELIX_STEP = 7, TURN_SPAN = 9.5f, BEND_SPAN = 12; /* Å */

// clang-format off
static const float SHAPE_SCORES[LOCAL_SHAPES][LOCAL_SHAPES] = {
    { 1.0f, -1.0f, -3.5f, -5.0f},
    {-1.0f,  2.5f,  0.0f, -3.0f},
    {-3.5f,  0.0f,  1.5f, -0.5f},
    {-5.0f, -3.0f, -0.5f,  1.5f},
};
// clang-format on
static const float BURIAL_SCORES[BURIALS] = {1, 0, -2.5f}; /* by their difference */

Template template_create(const char *id, Chain *chain) {
    int length = 0;
    for (int i = 0; i < chain->length; i++)
        if (geometry_can_measure(&chain->residues[i]))
            memmove(&chain->residues[length++], &chain->residues[i], sizeof(Residue));
    chain->length = length;
    Template template = {text_copy(id), length, NEW(uint8_t, length),
                         memory_new(length, sizeof(int16_t[3][3]))};
    for (int i = 0; i < length; i++) {
        template.symbols[i] = (uint8_t)chain->residues[i].kind;
        for (int slot = 0; slot < BACKBONE_ATOMS; slot++) {
            float at[3];
            vec3_store(at,
                       vec3_sub(chain->residues[i].atoms[slot], chain->residues[length / 2].atoms[SLOT_CA]));
            for (int axis = 0; axis < 3; axis++)
                template.backbone[i][slot][axis] =
                    (int16_t)lrintf(CLAMP(at[axis] / UNIT, -INT16_MAX, INT16_MAX));
        }
    }
    return template;
}

void template_destroy(Template *template) {
    free(template->id);
    free(template->symbols);
    free(template->backbone);
    *template = (Template){};
}

Vec3 template_atom(const Template *template, int residue, int slot) {
    const int16_t *at = template->backbone[residue][slot];
    return vec3_scale(vec3(at[0], at[1], at[2]), UNIT);
}

Chain template_chain(const Template *template) {
    Chain chain = {.length = template->length, .residues = NEW(Residue, template->length)};
    for (int i = 0; i < chain.length; i++) {
        chain.residues[i] = (Residue){.kind = template_kind(template, i), .number = i + 1};
        for (int slot = 0; slot < BACKBONE_ATOMS; slot++)
            chain_set_atom(&chain.residues[i], slot, template_atom(template, i, slot));
    }
    return chain;
}

/* [3, length], for free(). */
static float *beta_carbons(const Template *template) {
    int length = template->length;
    float *beta = NEW(float, 3 * length);
    for (int i = 0; i < length; i++) {
        Vec3 cb = bins_anchor(template_atom(template, i, SLOT_N), template_atom(template, i, SLOT_CA),
                              template_atom(template, i, SLOT_C))
                      .cb;
        beta[i] = cb.x, beta[length + i] = cb.y, beta[2 * length + i] = cb.z;
    }
    return beta;
}

static inline float squared_distance(const float *beta, int length, int i, int j) {
    const float *x = beta, *y = x + length, *z = y + length;
    return (x[i] - x[j]) * (x[i] - x[j]) + (y[i] - y[j]) * (y[i] - y[j]) + (z[i] - z[j]) * (z[i] - z[j]);
}

WIDE_FUNCTION static void fill_distances(const float *beta, int length, float *restrict distances) {
    for (int i = 0; i < length; i++)
        for (int j = 0; j < length; j++)
            distances[(size_t)i * length + j] = sqrtf(squared_distance(beta, length, i, j));
}

void template_distances(const Template *template, float *distances) {
    float *beta = beta_carbons(template);
    fill_distances(beta, template->length, distances);
    free(beta);
}

WIDE_FUNCTION static int count_neighbours(const float *beta, int length, int i) {
    int count = -1;
    for (int j = 0; j < length; j++)
        count += squared_distance(beta, length, i, j) < NEIGHBOURHOOD * NEIGHBOURHOOD;
    return count;
}

/* `span` is from two residues before to two after, and `step` from one before to two after. */
static int state_of(float span, float step, int neighbours) {
    int shape = span < HELIX_SPAN && step < HELIX_STEP ? SHAPE_HELIX
                : span < TURN_SPAN                     ? SHAPE_TURN
                : span < BEND_SPAN                     ? SHAPE_BEND
                                                       : SHAPE_STRAND;
    return shape * BURIALS + (neighbours >= BURIAL_LIMITS[0]) + (neighbours >= BURIAL_LIMITS[1]);
}

/* The two residues at each end take the shape of the third. */
static int centre_of(int i, int length) {
    return CLAMP(i, 2, length - 3);
}

void template_find_states(Template *template) {
    int length = template->length;
    float *beta = beta_carbons(template);
    for (int i = 0; length > SHORTEST_CHAIN && i < length; i++) {
        int k = centre_of(i, length);
        int state =
            state_of(sqrtf(squared_distance(beta, length, k - 2, k + 2)),
                     sqrtf(squared_distance(beta, length, k - 1, k + 2)), count_neighbours(beta, length, i));
        template->symbols[i] = (uint8_t)(state * RESIDUE_KINDS + template_kind(template, i));
    }
    free(beta);
}

void template_states_of_geometry(const Geometry *geometry, uint8_t *states) {
    int length = geometry->length;
    const uint8_t *bins = geometry->planes[PLANE_DIST];
    for (int i = 0; length > SHORTEST_CHAIN && i < length; i++) {
        int k = centre_of(i, length), neighbours = 0;
        for (int j = 0; j < length; j++)
            neighbours += template_bin_distance(bins[i * length + j]) < NEIGHBOURHOOD;
        states[i] = (uint8_t)state_of(template_bin_distance(bins[(k - 2) * length + k + 2]),
                                      template_bin_distance(bins[(k - 1) * length + k + 2]), neighbours);
    }
}

float template_state_score(int state, int other) {
    return SHAPE_SCORES[state / BURIALS][other / BURIALS] +
           BURIAL_SCORES[abs(state % BURIALS - other % BURIALS)];
}

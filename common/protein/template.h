/* A structure as threading needs it, small enough that the whole PDB fits in memory. */
#pragma once

#include "protein/chain.h"
#include "protein/geometry.h"

/* A residue's state is the local shape of the chain and how buried it is. Both come from Cβ distances alone, so
 * a predicted geometry has states too. */
enum { LOCAL_SHAPES = 4, BURIALS = 3, RESIDUE_STATES = LOCAL_SHAPES * BURIALS };

/* A symbol is a residue's state and kind. */
enum { TEMPLATE_SYMBOLS = RESIDUE_STATES * RESIDUE_KINDS };

typedef struct {
    char *id;
    int length;
    uint8_t *symbols;
    int16_t (*backbone)[3][3]; /* N, CA and C */
} Template;

/* Removes the residues that lack N, CA or C from the chain, and then copies it. It may be left empty. */
Template template_create(const char *id, Chain *chain);
void template_destroy(Template *template);

/* Until this is called, the symbols hold kinds only. */
void template_find_states(Template *template);
void template_states_of_geometry(const Geometry *geometry, uint8_t *states);

/* How alike two states are, in half bits. */
float template_state_score(int state, int other);

static inline int template_kind(const Template *template, int residue) {
    return template->symbols[residue] % RESIDUE_KINDS;
}

Vec3 template_atom(const Template *template, int residue, int slot); /* N, CA or C, in Å */
Chain template_chain(const Template *template);                      /* for chain_destroy */
void template_distances(const Template *template, float *distances); /* [length, length], Cβ to Cβ */

static inline float template_bin_distance(int bin) {
    return BIN_FIRST_DISTANCE + BIN_DISTANCE_STEP * ((float)bin + 0.5f);
}

/* One protein chain's atoms: a model that we made, or a structure that was read. */
#pragma once

#include "protein/residues.h"
#include "protein/space.h"

typedef struct {
    int kind;
    int number;       /* the author's */
    char insertion;   /* the insertion code; 0 for none */
    uint16_t present; /* a bit for each slot that has coordinates */
    Vec3 atoms[RESIDUE_MOST_ATOMS];
    float confidence; /* pLDDT, 0 to 100 */
} Residue;

typedef struct {
    char name[8];
    int length;
    Residue *residues;
    bool has_oxt; /* the last residue's second oxygen */
    Vec3 oxt;
} Chain;

/* In a residue's frame, as in training. */
#define CHAIN_LOCAL_N vec3(-0.525f, 1.363f, 0)
#define CHAIN_LOCAL_C vec3(1.526f, 0, 0)

constexpr float CHAIN_CARBONYL_LENGTH = 1.231f;
constexpr float CHAIN_TERMINAL_PSI = 150 * PI / 180; /* nothing predicts the last residue's ψ */

/* Chain A, numbered from 1, without atoms. `sequence` holds RESIDUE_LETTERS only. */
Chain chain_create(const char *sequence);
Chain chain_copy(const Chain *chain);
void chain_destroy(Chain *chain);

static inline bool chain_has_atom(const Residue *residue, int slot) {
    return residue->present >> slot & 1;
}

static inline void chain_set_atom(Residue *residue, int slot, Vec3 position) {
    residue->atoms[slot] = position;
    residue->present |= 1 << slot;
}

/* Places N, CA, C, O, CB and OXT from each residue's frame: rotations [length, 3, 3] and ca [length, 3]. */
void chain_place_backbone(Chain *chain, const float *rotations, const float *ca);

/* The residue whose SG is bonded to this one's, or -1. */
int chain_disulfide_partner(const Chain *chain, int residue);

float chain_mean_confidence(const Chain *chain);

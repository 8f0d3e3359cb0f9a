/* All that the networks say of one chain, in the form that relaxation reads. It owns its memory. */
#pragma once

#include "protein/chain.h"
#include "protein/ramachandran.h"
#include "protein/restraints.h"

enum { TORSION_PHI, TORSION_PSI, TORSION_CHI };

typedef struct {
    float knots[RESIDUE_TORSIONS]
               [ANGLE_BINS]; /* each torsion's energy: -ln of its chance, from 0 at the best */
    RamachandranClass type;
    bool cis; /* the bond before it */
} Leanings;

typedef struct {
    int length;
    Shape *shapes; /* one for each kind, and one for the last residue */
    Link *links;
    Leanings *leanings;
    Placement *network; /* the EGNN's own result */
    Restraints restraints;
} Target;

/* What the fold stage gives. */
typedef struct {
    const float *rotations; /* [L, 3, 3] */
    const float *ca;        /* [L, 3] */
    const float *logits;    /* [L, RESIDUE_LOGITS] */
    const float *summary;   /* [L, L, SUMMARY_CHANNELS] */
} Prediction;

/* The chain gives the residues' kinds and numbers. Where the numbers jump and the two residues are predicted
 * too far apart for a peptide bond, as at a structure's unresolved loop, there is none. Destroy the target
 * whatever the result. */
bool target_create(Target *target, const Chain *chain, const Prediction *prediction, Error *error);
void target_destroy(Target *target);

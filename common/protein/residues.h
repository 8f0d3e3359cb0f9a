/* The twenty amino acids and the unknown one, as graphs of heavy atoms. The orders of residues and of atom
 * names are the ones that the networks were trained with. */
#pragma once

#include "base/common.h"

#define RESIDUE_LETTERS "ARNDCQEGHILKMFPSTWYVX"

enum { RESIDUE_KINDS = 21, RESIDUE_UNKNOWN = 20, RESIDUE_MOST_ATOMS = 14, RESIDUE_MOST_RINGS = 2 };

/* The lengths of chain that the networks take. */
enum { SHORTEST_CHAIN = 4, LONGEST_CHAIN = 4096 };

/* A residue's atoms start with these, in this order. Glycine and the unknown residue have no CB. */
enum { SLOT_N, SLOT_CA, SLOT_C, SLOT_O, SLOT_CB };
enum { SLOT_SG = SLOT_CB + 1, SLOT_PROLINE_CD = SLOT_CB + 2 };

// clang-format off
#define ATOM_NAMES(X) \
    X(N) X(CA) X(C) X(O) X(CB) X(CG) X(CG1) X(CG2) X(OG) X(OG1) X(SG) X(CD) X(CD1) X(CD2) X(ND1) X(ND2) X(OD1) \
    X(OD2) X(SD) X(CE) X(CE1) X(CE2) X(CE3) X(NE) X(NE1) X(NE2) X(OE1) X(OE2) X(CH2) X(NH1) X(NH2) X(OH) X(CZ) \
    X(CZ2) X(CZ3) X(NZ)
// clang-format on

#define X(name) ATOM_##name,
typedef enum { ATOM_NAMES(X) ATOM_KINDS } AtomName;
#undef X

typedef struct {
    const char *name; /* "ALA" */
    int atom_count;
    AtomName atoms[RESIDUE_MOST_ATOMS];  /* in the PDB's order */
    int8_t parent[RESIDUE_MOST_ATOMS];   /* the earlier slot that each is bonded to; -1 for N */
    int8_t rings[RESIDUE_MOST_RINGS][2]; /* the other bonds, which close rings; {0, 0} for none */
} ResidueType;

const ResidueType *residue_type(int kind);
int residue_kind(char letter); /* -1 unless it is one of RESIDUE_LETTERS */
bool residue_bonded(const ResidueType *type, int slot, int other);
const char *residue_atom_name(AtomName atom); /* its first letter is the element */

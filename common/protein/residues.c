#include "protein/residues.h"

#include <string.h>

#define BACKBONE ATOM_N, ATOM_CA, ATOM_C, ATOM_O

// clang-format off
static const ResidueType TYPES[RESIDUE_KINDS] = {
    {"ALA", 5, {BACKBONE, ATOM_CB}, {-1, 0, 1, 2, 1}, {{}}},
    {"ARG", 11, {BACKBONE, ATOM_CB, ATOM_CG, ATOM_CD, ATOM_NE, ATOM_CZ, ATOM_NH1, ATOM_NH2},
     {-1, 0, 1, 2, 1, 4, 5, 6, 7, 8, 8}, {{}}},
    {"ASN", 8, {BACKBONE, ATOM_CB, ATOM_CG, ATOM_OD1, ATOM_ND2}, {-1, 0, 1, 2, 1, 4, 5, 5}, {{}}},
    {"ASP", 8, {BACKBONE, ATOM_CB, ATOM_CG, ATOM_OD1, ATOM_OD2}, {-1, 0, 1, 2, 1, 4, 5, 5}, {{}}},
    {"CYS", 6, {BACKBONE, ATOM_CB, ATOM_SG}, {-1, 0, 1, 2, 1, 4}, {{}}},
    {"GLN", 9, {BACKBONE, ATOM_CB, ATOM_CG, ATOM_CD, ATOM_OE1, ATOM_NE2}, {-1, 0, 1, 2, 1, 4, 5, 6, 6}, {{}}},
    {"GLU", 9, {BACKBONE, ATOM_CB, ATOM_CG, ATOM_CD, ATOM_OE1, ATOM_OE2}, {-1, 0, 1, 2, 1, 4, 5, 6, 6}, {{}}},
    {"GLY", 4, {BACKBONE}, {-1, 0, 1, 2}, {{}}},
    {"HIS", 10, {BACKBONE, ATOM_CB, ATOM_CG, ATOM_ND1, ATOM_CD2, ATOM_CE1, ATOM_NE2},
     {-1, 0, 1, 2, 1, 4, 5, 5, 6, 7}, {{8, 9}}},
    {"ILE", 8, {BACKBONE, ATOM_CB, ATOM_CG1, ATOM_CG2, ATOM_CD1}, {-1, 0, 1, 2, 1, 4, 4, 5}, {{}}},
    {"LEU", 8, {BACKBONE, ATOM_CB, ATOM_CG, ATOM_CD1, ATOM_CD2}, {-1, 0, 1, 2, 1, 4, 5, 5}, {{}}},
    {"LYS", 9, {BACKBONE, ATOM_CB, ATOM_CG, ATOM_CD, ATOM_CE, ATOM_NZ}, {-1, 0, 1, 2, 1, 4, 5, 6, 7}, {{}}},
    {"MET", 8, {BACKBONE, ATOM_CB, ATOM_CG, ATOM_SD, ATOM_CE}, {-1, 0, 1, 2, 1, 4, 5, 6}, {{}}},
    {"PHE", 11, {BACKBONE, ATOM_CB, ATOM_CG, ATOM_CD1, ATOM_CD2, ATOM_CE1, ATOM_CE2, ATOM_CZ},
     {-1, 0, 1, 2, 1, 4, 5, 5, 6, 7, 8}, {{9, 10}}},
    {"PRO", 7, {BACKBONE, ATOM_CB, ATOM_CG, ATOM_CD}, {-1, 0, 1, 2, 1, 4, 5}, {{0, 6}}},
    {"SER", 6, {BACKBONE, ATOM_CB, ATOM_OG}, {-1, 0, 1, 2, 1, 4}, {{}}},
    {"THR", 7, {BACKBONE, ATOM_CB, ATOM_OG1, ATOM_CG2}, {-1, 0, 1, 2, 1, 4, 4}, {{}}},
    {"TRP", 14, {BACKBONE, ATOM_CB, ATOM_CG, ATOM_CD1, ATOM_CD2, ATOM_NE1, ATOM_CE2, ATOM_CE3,
                 ATOM_CZ2, ATOM_CZ3, ATOM_CH2},
     {-1, 0, 1, 2, 1, 4, 5, 5, 6, 7, 7, 9, 10, 11}, {{8, 9}, {12, 13}}},
    {"TYR", 12, {BACKBONE, ATOM_CB, ATOM_CG, ATOM_CD1, ATOM_CD2, ATOM_CE1, ATOM_CE2, ATOM_CZ, ATOM_OH},
     {-1, 0, 1, 2, 1, 4, 5, 5, 6, 7, 8, 10}, {{9, 10}}},
    {"VAL", 7, {BACKBONE, ATOM_CB, ATOM_CG1, ATOM_CG2}, {-1, 0, 1, 2, 1, 4, 4}, {{}}},
    {"UNK", 4, {BACKBONE}, {-1, 0, 1, 2}, {{}}},
};
// clang-format on

const ResidueType *residue_type(int kind) {
    return &TYPES[kind];
}

int residue_kind(char letter) {
    const char *letters = RESIDUE_LETTERS, *found = letter ? strchr(letters, letter) : nullptr;
    return found ? (int)(found - letters) : -1;
}

bool residue_bonded(const ResidueType *type, int slot, int other) {
    int low = MIN(slot, other), high = MAX(slot, other);
    for (int ring = 0; ring < RESIDUE_MOST_RINGS; ring++)
        if (high && type->rings[ring][0] == low && type->rings[ring][1] == high)
            return true;
    return type->parent[high] == low;
}

const char *residue_atom_name(AtomName atom) {
#define X(name) #name,
    static const char *const NAMES[] = {ATOM_NAMES(X)};
#undef X
    return NAMES[atom];
}

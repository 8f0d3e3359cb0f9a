#include "protein/chain.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protein/bins.h"

static const float CARBONYL_ANGLE = 120.5f * PI / 180;
static const float LONGEST_DISULFIDE = 2.3f;

Chain chain_create(const char *sequence) {
    Chain chain = {.name = "A", .length = (int)strlen(sequence)};
    chain.residues = NEW(Residue, chain.length);
    for (int i = 0; i < chain.length; i++)
        chain.residues[i] = (Residue){.kind = residue_kind(sequence[i]), .number = i + 1};
    return chain;
}

Chain chain_copy(const Chain *chain) {
    Chain copy = *chain;
    copy.residues = memcpy(NEW(Residue, chain->length), chain->residues, chain->length * sizeof(Residue));
    return copy;
}

void chain_destroy(Chain *chain) {
    free(chain->residues);
    *chain = (Chain){};
}

static Vec3 carbonyl_oxygen(const Vec3 *atoms, float torsion) {
    return vec3_place(atoms[SLOT_N], atoms[SLOT_CA], atoms[SLOT_C], CHAIN_CARBONYL_LENGTH, CARBONYL_ANGLE,
                      torsion);
}

void chain_place_backbone(Chain *chain, const float *rotations, const float *ca) {
    for (int i = chain->length - 1; i >= 0; i--) { /* an oxygen lies opposite the next residue's N */
        Residue *residue = &chain->residues[i];
        const Vec3 *atoms = residue->atoms;
        Rotation frame = rotation_load(rotations + 9 * i);
        Vec3 centre = vec3_load(ca + 3 * i);
        chain_set_atom(residue, SLOT_N, vec3_add(centre, rotation_apply(frame, CHAIN_LOCAL_N)));
        chain_set_atom(residue, SLOT_CA, centre);
        chain_set_atom(residue, SLOT_C, vec3_add(centre, rotation_apply(frame, CHAIN_LOCAL_C)));
        if (residue_type(residue->kind)->atom_count > SLOT_CB)
            chain_set_atom(residue, SLOT_CB, bins_anchor(atoms[SLOT_N], centre, atoms[SLOT_C]).cb);
        bool last = i == chain->length - 1;
        float psi = last ? CHAIN_TERMINAL_PSI
                         : vec3_dihedral(atoms[SLOT_N], centre, atoms[SLOT_C], residue[1].atoms[SLOT_N]);
        chain_set_atom(residue, SLOT_O, carbonyl_oxygen(atoms, psi + PI));
        if (last) {
            chain->has_oxt = true;
            chain->oxt = carbonyl_oxygen(atoms, psi);
        }
    }
}

static bool has_sulfhydryl(const Residue *residue) {
    return RESIDUE_LETTERS[residue->kind] == 'C' && chain_has_atom(residue, SLOT_SG);
}

int chain_disulfide_partner(const Chain *chain, int residue) {
    const Residue *own = &chain->residues[residue];
    for (int other = 0; has_sulfhydryl(own) && other < chain->length; other++)
        if (other != residue && has_sulfhydryl(&chain->residues[other]) &&
            vec3_distance(own->atoms[SLOT_SG], chain->residues[other].atoms[SLOT_SG]) < LONGEST_DISULFIDE)
            return other;
    return -1;
}

float chain_mean_confidence(const Chain *chain) {
    double sum = 0;
    for (int i = 0; i < chain->length; i++)
        sum += chain->residues[i].confidence;
    return (float)(sum / chain->length);
}

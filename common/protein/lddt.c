#include "protein/lddt.h"

#include <stdlib.h>

#include "base/memory.h"
#include "protein/superpose.h"

static const float RADIUS = 15;
enum { LIMITS = 4 };

static int same_atom(const Residue *native, int slot, const Residue *model) {
    const ResidueType *type = residue_type(model->kind);
    for (int other = 0; other < type->atom_count; other++)
        if (type->atoms[other] == residue_type(native->kind)->atoms[slot] && chain_has_atom(model, other))
            return other;
    return -1;
}

/* An atom that the model lacks is at NaN, which meets no limit. */
static void add_atoms(Pairs *pairs, const Residue *native, const Residue *model, LddtAtoms atoms) {
    for (int slot = 0; slot < RESIDUE_MOST_ATOMS; slot++) {
        if (!chain_has_atom(native, slot) || (atoms == LDDT_CA && slot != SLOT_CA))
            continue;
        int other = model ? same_atom(native, slot, model) : -1;
        pairs_add(pairs, other < 0 ? vec3(NAN, NAN, NAN) : model->atoms[other], native->atoms[slot]);
    }
}

static inline float distance(float *const axes[3], int a, int b) {
    float x = axes[0][a] - axes[0][b], y = axes[1][a] - axes[1][b], z = axes[2][a] - axes[2][b];
    return sqrtf(x * x + y * y + z * z);
}

/* Counts the distances from one atom to those from `first` on, at both their ends. A distance is kept once
 * for each limit that it meets. */
WIDE_FUNCTION static void tally_atom(Pairs pairs, int atom, int first, int *restrict distances,
                                     int *restrict kept) {
    int own_distances = 0, own_kept = 0;
    for (int other = first; other < pairs.count; other++) {
        float length = distance(pairs.fixed, atom, other),
              error = fabsf(distance(pairs.moving, atom, other) - length);
        int near = length <= RADIUS, met = -near & ((error < 0.5f) + (error < 1) + (error < 2) + (error < 4));
        distances[other] += near, kept[other] += met;
        own_distances += near, own_kept += met;
    }
    distances[atom] += own_distances, kept[atom] += own_kept;
}

static float share(const int *distances, const int *kept, int first, int end) {
    int64_t all = 0, met = 0;
    for (int atom = first; atom < end; atom++)
        all += distances[atom], met += kept[atom];
    return all ? (float)((double)met / (double)(LIMITS * all)) : 0;
}

float lddt(const Chain *native, const Chain *model, const int *partner, LddtAtoms atoms, float *residues) {
    Pairs pairs = pairs_create(native->length * RESIDUE_MOST_ATOMS);
    int *starts = NEW(int, native->length + 1);
    for (int i = 0; i < native->length; i++) {
        add_atoms(&pairs, &native->residues[i], partner[i] < 0 ? nullptr : &model->residues[partner[i]], atoms);
        starts[i + 1] = pairs.count;
    }
    int *distances = NEW(int, pairs.count), *kept = NEW(int, pairs.count);
    for (int i = 0; i < native->length; i++)
        for (int atom = starts[i]; atom < starts[i + 1]; atom++)
            tally_atom(pairs, atom, starts[i + 1], distances, kept);
    for (int i = 0; residues && i < native->length; i++)
        residues[i] = share(distances, kept, starts[i], starts[i + 1]);
    float score = share(distances, kept, 0, pairs.count);
    free(kept);
    free(distances);
    free(starts);
    pairs_destroy(&pairs);
    return score;
}

#include "training/labels.h"

#include <stdlib.h>

#include "base/memory.h"

static const float ANGLE_WEIGHT = 0.3f;
static const float LONGEST_TRACE = 30, FULL_TRACE = 22, FURTHEST_HAND = 20; /* Å */

enum { CLOSE_BINS = 16 }; /* the angles of closer pairs count twice */

static bool is_known(const Example *e, int i) {
    return i >= 0 && i < e->chain.length && e->sites[i].known;
}

static Vec3 atom(const Example *e, int i, int slot) {
    return e->sites[i].backbone[slot];
}

static void set(float *label, int class, float weight) {
    label[0] = (float)class;
    label[1] = weight;
}

static void label_pair(const Example *e, int pair, float *labels) {
    uint8_t *const *planes = e->geometry.planes;
    int bin = planes[PLANE_DIST][pair];
    set(labels, bin, 1);
    for (Plane map = PLANE_OMEGA; map < MAPS && bin < BIN_FAR; map++)
        set(labels + 2 * map, planes[map][pair], ANGLE_WEIGHT * (bin < CLOSE_BINS ? 2.0f : 1.0f));
    set(labels + 2 * LABEL_CONTACT, bin < CONTACT_BINS, 1);
}

/* The chain's direction at a residue, or zero where that is not known. */
static Vec3 direction(const Example *e, int i) {
    return is_known(e, i - 1) && is_known(e, i + 1)
               ? vec3_unit(vec3_sub(atom(e, i + 1, SLOT_CA), atom(e, i - 1, SLOT_CA)))
               : vec3(0, 0, 0);
}

static void label_trace(const Example *e, int i, int j, float *trace, Counts *counts) {
    Vec3 towards = vec3_sub(atom(e, j, SLOT_CA), atom(e, i, SLOT_CA)), ours = direction(e, i),
         theirs = direction(e, j);
    float distance = vec3_length(towards);
    trace[0] = MIN(distance, LONGEST_TRACE);
    trace[1] = distance < FULL_TRACE ? 1.1f : 0.1f;
    trace[2] = vec3_dot(vec3_cross(ours, theirs), towards) / distance;
    trace[3] = vec3_dot(ours, ours) * vec3_dot(theirs, theirs) > 0 && distance < FURTHEST_HAND ? 1 : 0;
    counts->distances += trace[1];
    counts->hands += trace[3];
    counts->pairs++;
    counts->close_pairs += abs(i - j) <= CLOSE_IN_CHAIN;
}

static void label_residue(const Example *e, int i, Labels *labels, Counts *counts) {
    float *frame = labels->frames + i * TRUTH_VALUES, *own[RESIDUE_LABELS];
    for (int k = 0; k < RESIDUE_LABELS; k++)
        own[k] = labels->residues + 2 * (k * e->chain.length + i);
    Vec3 n = atom(e, i, SLOT_N), ca = atom(e, i, SLOT_CA), c = atom(e, i, SLOT_C);
    rotation_store(frame, rotation_of_backbone(n, ca, c));
    vec3_store(frame + FRAME_POINT, ca);
    frame[TRUTH_KNOWN] = 1;
    if (is_known(e, i - 1)) {
        set(own[0], bins_of_angle(vec3_dihedral(atom(e, i - 1, SLOT_C), n, ca, c)), 1);
        set(own[LABEL_CIS], cosf(vec3_dihedral(atom(e, i - 1, SLOT_CA), atom(e, i - 1, SLOT_C), n, ca)) > 0, 1);
    }
    if (is_known(e, i + 1))
        set(own[1], bins_of_angle(vec3_dihedral(n, ca, c, atom(e, i + 1, SLOT_N))), 1);
    for (int k = 0; k < MOST_CHI; k++)
        if (e->sites[i].chi[k] < 2 * ANGLE_BINS)
            set(own[2 + k], e->sites[i].chi[k] / 2, 1);
    for (int k = 0; k < RESIDUE_TORSIONS; k++)
        counts->torsions += own[k][1];
    counts->peptides += own[LABEL_CIS][1];
    counts->residues++;
}

Labels labels_create(const Example *e, bool for_folder, Counts *counts, Counts *folder_counts) {
    size_t length = e->chain.length;
    Labels labels = {.pairs = NEW(float, length * length * 2 * PAIR_LABELS)};
    if (for_folder) {
        labels.residues = NEW(float, length * 2 * RESIDUE_LABELS);
        labels.trace = NEW(float, length * length * 4);
        labels.frames = NEW(float, length *TRUTH_VALUES);
        folder_counts->bonds += (double)length - 1;
        folder_counts->choices += (double)(length * length * RESIDUE_MOST_ATOMS);
    }
    for (int i = 0; i < (int)length; i++) {
        if (!is_known(e, i))
            continue;
        counts->residues++;
        if (for_folder)
            label_residue(e, i, &labels, folder_counts);
        for (int j = 0, pair = i * (int)length; j < (int)length; j++, pair++) {
            if (j != i && is_known(e, j))
                label_pair(e, pair, labels.pairs + (size_t)pair * 2 * PAIR_LABELS);
            if (j != i && is_known(e, j) && for_folder)
                label_trace(e, i, j, labels.trace + (size_t)pair * 4, folder_counts);
        }
    }
    return labels;
}

void labels_destroy(Labels *labels) {
    free(labels->pairs);
    free(labels->residues);
    free(labels->trace);
    free(labels->frames);
}

void labels_add_counts(Counts *sum, const Counts *n) {
    *sum =
        (Counts){sum->residues + n->residues,   sum->pairs + n->pairs,       sum->close_pairs + n->close_pairs,
                 sum->bonds + n->bonds,         sum->torsions + n->torsions, sum->peptides + n->peptides,
                 sum->distances + n->distances, sum->hands + n->hands,       sum->choices + n->choices};
}

#include "protein/target.h"

#include <stdlib.h>

#include "base/memory.h"

static const float LONGEST_STEP =
    3.95f; /* Å from CA to CA; the network shortens even a wide gap to little more */
static const float LEAST_CHANCE = 2e-4f; /* of a bin, against the best one's */
static const float CIS_DOUBT = 2;        /* the lead in logits that a cis bond needs, unless it is proline's */

enum { LOOSE_REACH = 2 }; /* this near an unknown residue, the predicted backbone is noise */

static void set_knots(float knots[ANGLE_BINS], const float *logits, bool half_turn) {
    float top = logits[0], chances[ANGLE_BINS], best = 0;
    for (int bin = 1; bin < ANGLE_BINS; bin++)
        top = MAX(top, logits[bin]);
    for (int bin = 0; bin < ANGLE_BINS; bin++)
        chances[bin] = expf(logits[bin] - top);
    for (int bin = 0; bin < ANGLE_BINS; bin++) {
        knots[bin] = chances[bin] + (half_turn ? chances[(bin + ANGLE_BINS / 2) % ANGLE_BINS] : 0);
        best = MAX(best, knots[bin]);
    }
    for (int bin = 0; bin < ANGLE_BINS; bin++)
        knots[bin] = logf((1 + LEAST_CHANCE) / (knots[bin] / best + LEAST_CHANCE));
}

static bool is_by_loose(const Restraints *restraints, int i) {
    for (int j = MAX(i - LOOSE_REACH, 0); j <= MIN(i + LOOSE_REACH, restraints->length - 1); j++)
        if (restraints_is_loose(restraints, j))
            return true;
    return false;
}

static void set_leanings(Leanings *leanings, const Link *link, const float *logits, bool by_loose) {
    const Shape *shape = link->shape;
    int torsions = TORSION_CHI + shape->chi_count;
    for (int torsion = by_loose ? TORSION_CHI : 0; torsion < torsions; torsion++)
        set_knots(leanings->knots[torsion], logits + torsion * ANGLE_BINS,
                  shape->half_turn && torsion == torsions - 1);
    leanings->cis =
        !by_loose && logits[LOGITS_CIS + 1] - logits[LOGITS_CIS] > (shape->letter == 'P' ? 0 : CIS_DOUBT);
    char letters[] = {shape->letter, (char)(link[1].bonded ? link[1].shape->letter : '\0')};
    leanings->type = ramachandran_class(letters, leanings->cis);
}

static bool is_bonded(const Chain *chain, const Prediction *prediction, int i) {
    const float *pair = prediction->summary + ((size_t)i * chain->length + i - 1) * SUMMARY_CHANNELS;
    int step = chain->residues[i].number - chain->residues[i - 1].number;
    return step == 0 || step == 1 || pair[SUMMARY_CA_DISTANCE] < LONGEST_STEP;
}

bool target_create(Target *target, const Chain *chain, const Prediction *prediction, Error *error) {
    int length = chain->length;
    *target = (Target){.length = length};
    target->shapes = NEW(Shape, RESIDUE_KINDS + 1);
    target->links = NEW(Link, length + 1);
    target->leanings = NEW(Leanings, length);
    target->network = NEW(Placement, length);
    for (int i = 0; i < length; i++) {
        bool last = i == length - 1;
        Shape *shape = &target->shapes[last ? RESIDUE_KINDS : chain->residues[i].kind];
        if (!shape->atom_count)
            *shape = shape_create(chain->residues[i].kind, last);
        target->links[i] = (Link){shape, i > 0 && is_bonded(chain, prediction, i)};
        Rotation frame = rotation_load(prediction->rotations + 9 * i);
        target->network[i].frame = rotation_of_backbone(frame.y, vec3(0, 0, 0), frame.x);
        target->network[i].ca = vec3_load(prediction->ca + 3 * i);
    }
    if (!restraints_create(&target->restraints, prediction->summary, target->network, length, error))
        return false;
    for (int i = 0; i < length; i++)
        set_leanings(&target->leanings[i], &target->links[i], prediction->logits + i * RESIDUE_LOGITS,
                     is_by_loose(&target->restraints, i));
    return true;
}

void target_destroy(Target *target) {
    restraints_destroy(&target->restraints);
    free(target->shapes);
    free(target->links);
    free(target->leanings);
    free(target->network);
    *target = (Target){};
}

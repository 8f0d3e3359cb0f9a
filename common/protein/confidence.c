#include "protein/confidence.h"

#include <stdlib.h>

#include "base/memory.h"

enum { MOST_KNOTS = 101 };

static const float SHORT_DISTANCE = 15, HALF_KEPT = 2; /* Å */

/* The TM-score's logit: a constant, and its slopes along the mean pLDDT's logit and the log of the length. */
static const float TM_CONSTANT = -2.614f, TM_PLDDT = 1.191f, TM_LENGTH = 0.433f;

bool confidence_calibrate(Chain *chain, const char *curve, Error *error) {
    float knots[MOST_KNOTS];
    int count = 0;
    const char *rest = curve;
    for (char *end; *rest && count < MOST_KNOTS; rest = end, count++) {
        knots[count] = strtof(rest, &end);
        if (end == rest || !(knots[count] >= 0 && knots[count] <= 100))
            break;
    }
    if (*rest || count < 2)
        return error_set(error, "the pLDDT curve '%.40s' is not 2 to %d numbers from 0 to 100", curve,
                         MOST_KNOTS);
    for (Residue *residue = chain->residues; residue < chain->residues + chain->length; residue++) {
        float place = CLAMP(residue->confidence, 0.0f, 100.0f) / 100 * (float)(count - 1);
        int knot = MIN((int)place, count - 2);
        residue->confidence = knots[knot] + (place - (float)knot) * (knots[knot + 1] - knots[knot]);
    }
    return true;
}

/* A smooth count of each residue's distances that are kept, in the manner of lDDT. For free(). */
static float *kept_distances(const Chain *chain, const Restraints *r) {
    float *kept = NEW(float, r->length);
    const DistanceRun *run = r->distances;
    for (int i = 0; i < r->length; i++)
        for (int first = i - i % WIDE; first < r->length; first += WIDE, run++)
            for (int k = 0, j = first; k < WIDE; k++, j++) {
                if (run->ca_scale_below[k] == 0 || run->ca[k] > SHORT_DISTANCE)
                    continue;
                float distance =
                    vec3_distance(chain->residues[i].atoms[SLOT_CA], chain->residues[j].atoms[SLOT_CA]);
                float off = (distance - run->ca[k]) / HALF_KEPT, share = 1 / (1 + off * off);
                kept[i] += share;
                kept[j] += share;
            }
    return kept;
}

void confidence_discount(Chain *decoy, const Chain *best, const Restraints *restraints) {
    float *own = kept_distances(decoy, restraints), *most = kept_distances(best, restraints);
    for (int i = 0; i < decoy->length; i++)
        decoy->residues[i].confidence *= own[i] < most[i] ? own[i] / most[i] : 1;
    free(own);
    free(most);
}

float confidence_tm_score(const Chain *chain) {
    float plddt = fminf(fmaxf(chain_mean_confidence(chain), 1), 99);
    float logit = TM_CONSTANT + TM_PLDDT * logf(plddt / (100 - plddt)) + TM_LENGTH * logf((float)chain->length);
    return 1 / (1 + expf(-logit));
}

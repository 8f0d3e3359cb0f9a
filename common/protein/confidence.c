#include "protein/confidence.h"

#include <stdlib.h>

enum { MOST_KNOTS = 101 };

/* The TM-score's logit: a constant, and its slopes along the mean pLDDT and the log of the length. */
static const float TM_CONSTANT = -8, TM_PLDDT = 0.07f, TM_LENGTH = 0.7f;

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

float confidence_tm_score(const Chain *chain) {
    float logit =
        TM_CONSTANT + TM_PLDDT * chain_mean_confidence(chain) + TM_LENGTH * logf((float)chain->length);
    return 1 / (1 + expf(-logit));
}

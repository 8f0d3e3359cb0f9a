#include "protein/doubt.h"

#include <stdlib.h>

#include "base/memory.h"
#include "protein/align.h"
enum { WINDOW = 5 }; /* residues on each side that count as nearby */

/* A distance's half-width in bins, for residues of doubt 1: small along the chain, and growing with distance.
 */
static float half_width(int apart, int bin) {
    return fminf((float)apart / 6, 1) * (0.5f + (float)bin / BIN_FAR);
}

static void widen(Geometry *geometry, const float *doubts, bool intervals, bool sharpness) {
    uint8_t *const *planes = geometry->planes;
    float K = 0.1f;
    for (int i = 0, length = geometry->length; i < length; i++)
        for (int j = 0; j < length; j++) {
            int pair = i * length + j, bin = planes[PLANE_DIST][pair];
            if (bin == BIN_FAR)
                continue;
            float half = (doubts[i] + doubts[j]) / 2 * half_width(abs(i - j), bin);
            int bins = (int)lrintf(half);
            if (intervals) {
                planes[PLANE_DIST_LOW][pair] =
                    (uint8_t)CLAMP(bin - bins, MIN(bin, 1), planes[PLANE_DIST_LOW][pair]);
                planes[PLANE_DIST_HIGH][pair] =
                    (uint8_t)CLAMP(bin + bins, planes[PLANE_DIST_HIGH][pair], BIN_FAR);
            }
            if (sharpness)
                planes[PLANE_SHARPNESS][pair] =
                    (uint8_t)MIN(planes[PLANE_SHARPNESS][pair], lrintf(MOST_SHARPNESS * expf(-K * half)));
        }
}

void doubt_homologue(Geometry *geometry, const Chain *target, const Chain *homologue, const int *partner) {
    Alignment alignment = align_count(target, homologue, partner);
    if (alignment.identical == alignment.paired)
        return;
    int length = target->length;
    float unlike = 1 - (float)alignment.identical / (float)alignment.paired, *doubts = NEW(float, length);
    float A = 3, B = 2, C = 3;
    for (int i = 0; i < length; i++) {
        int first = MAX(i - WINDOW, 0), last = MIN(i + WINDOW, length - 1), changed = 0, gaps = 0;
        for (int k = first; k <= last; k++) {
            changed += partner[k] < 0 || homologue->residues[partner[k]].kind != target->residues[k].kind;
            gaps += partner[k] < 0 || (k && partner[k] != partner[k - 1] + 1);
        }
        doubts[i] = unlike * (A + B * (float)changed / (float)(last - first + 1) + C * (gaps > 0));
    }
    widen(geometry, doubts, true, true);
    free(doubts);
}

void doubt_bare_maps(Geometry *geometry, bool intervals, bool sharpness) {
    float *doubts = NEW(float, geometry->length);
    for (int i = 0; i < geometry->length; i++)
        doubts[i] = 4;
    for (int pair = 0; pair < geometry->length * geometry->length; pair++) {
        if (intervals)
            geometry->planes[PLANE_DIST_LOW][pair] = geometry->planes[PLANE_DIST_HIGH][pair] =
                geometry->planes[PLANE_DIST][pair];
        if (sharpness)
            geometry->planes[PLANE_SHARPNESS][pair] = MOST_SHARPNESS;
    }
    widen(geometry, doubts, intervals, sharpness);
    free(doubts);
}

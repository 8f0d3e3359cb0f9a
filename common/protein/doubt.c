/* The constants are fitted so that pLDDT follows the true lDDT-Cα; docs/templates.md has the cases. */
#include "protein/doubt.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

/* A residue's doubt is the half-width, in bins, of its intervals at middling distances. */
static const float SHARPNESS_DECAY = 0.2f; /* per bin of half-width */
enum { FULL_WIDTH_APART = 6 };             /* nearer along the chain, distances vary less */

static const float HOMOLOGUE_DOUBT = 2.4f, CHANGE_DOUBT = 1.5f, GAP_DOUBT = 3, WEAK_DOUBT = 2;
static const double SAFE_EXPECT = 1e-20;
enum { WINDOW = 5 }; /* residues on each side that count as nearby */

static const float ROUNDING_MISFIT = 0.55f; /* Å: what the bins alone give a real structure */
static const float LEAST_DOUBT = 1, MISFIT_DOUBT = 4, DOUBT_WITHOUT_ANGLES = 2;
enum { MISFIT_APART = 5 };

static void widen_pair(uint8_t *const *planes, int pair, int apart, float doubt, bool intervals,
                       bool sharpness) {
    int bin = planes[PLANE_DIST][pair];
    float half = doubt * fminf((float)apart / FULL_WIDTH_APART, 1) * (0.5f + (float)bin / BIN_FAR);
    if (intervals) { /* a low of 0 is kept for unknown pairs */
        planes[PLANE_DIST_LOW][pair] =
            (uint8_t)CLAMP(bin - lrintf(half), MIN(bin, 1), planes[PLANE_DIST_LOW][pair]);
        planes[PLANE_DIST_HIGH][pair] =
            (uint8_t)CLAMP(bin + lrintf(half), planes[PLANE_DIST_HIGH][pair], BIN_FAR);
    }
    if (sharpness)
        planes[PLANE_SHARPNESS][pair] =
            (uint8_t)fminf(planes[PLANE_SHARPNESS][pair], MOST_SHARPNESS * expf(-SHARPNESS_DECAY * half));
}

static void widen(Geometry *geometry, const float *doubts, bool intervals, bool sharpness) {
    for (int i = 0, length = geometry->length; i < length; i++)
        for (int j = 0; j < length; j++)
            if (geometry->planes[PLANE_DIST][i * length + j] < BIN_FAR)
                widen_pair(geometry->planes, i * length + j, abs(i - j), (doubts[i] + doubts[j]) / 2, intervals,
                           sharpness);
}

void doubt_homologue(Geometry *geometry, const Chain *target, const Chain *homologue, const int *partner,
                     Alignment alignment) {
    if (!alignment.different)
        return;
    int length = target->length;
    float unlike = sqrtf((float)alignment.different / (float)alignment.paired), *doubts = NEW(float, length);
    float weak = (float)CLAMP(1 - log(fmax(alignment.expect, SAFE_EXPECT)) / log(SAFE_EXPECT), 0, 1);
    for (int i = 0; i < length; i++) {
        int first = MAX(i - WINDOW, 0), last = MIN(i + WINDOW, length - 1), changed = 0;
        bool gap = false;
        for (int k = first; k <= last; k++) {
            changed += partner[k] < 0 || homologue->residues[partner[k]].kind != target->residues[k].kind;
            gap |= partner[k] < 0 || (k && partner[k] != partner[k - 1] + 1);
        }
        float nearby = CHANGE_DOUBT * (float)changed / (float)(last - first + 1) + (gap ? GAP_DOUBT : 0);
        doubts[i] = WEAK_DOUBT * weak + unlike * (HOMOLOGUE_DOUBT + nearby);
    }
    widen(geometry, doubts, true, true);
    free(doubts);
}

/* Where the distance, θ and φ put the second residue's Cβ, as the first sees it. */
static bool locate(const Geometry *geometry, int pair, Vec3 *place) {
    int bin = geometry->planes[PLANE_DIST][pair], theta = geometry->planes[PLANE_THETA][pair],
        phi = geometry->planes[PLANE_PHI][pair];
    if (bin == BIN_FAR || theta == BIN_FAR || phi == BIN_FAR_PHI)
        return false;
    float around = ((float)theta + 0.5f) * BIN_ANGLE_STEP, from_axis = ((float)phi + 0.5f) * BIN_ANGLE_STEP;
    *place = vec3_scale(vec3(cosf(from_axis), sinf(from_axis) * cosf(around), sinf(from_axis) * sinf(around)),
                        BIN_FIRST_DISTANCE + ((float)bin + 0.5f) * BIN_DISTANCE_STEP);
    return true;
}

typedef struct {
    float sum, count;
} Mean;

/* Maps that were unsure do not fit together. Residue i's row places residues j and k, and the distance between
 * those places should be the one that the map gives them. Each of the three gets the difference, in Å. */
static void measure_misfits(const Geometry *geometry, Mean *misfits) {
    int length = geometry->length;
    for (int i = 0; i < length; i++)
        for (int j = 0, k = MISFIT_APART; k < length; j++, k++) {
            Vec3 one, other, direct;
            if (!locate(geometry, i * length + j, &one) || !locate(geometry, i * length + k, &other) ||
                !locate(geometry, j * length + k, &direct))
                continue;
            float misfit = fabsf(vec3_distance(one, other) - vec3_length(direct));
            const int residues[] = {i, j, k, length};
            for (int n = 0; n < COUNT(residues); n++)
                misfits[residues[n]].sum += misfit, misfits[residues[n]].count++;
        }
}

void doubt_bare_maps(Geometry *geometry, bool intervals, bool sharpness) {
    if (!intervals && !sharpness)
        return;
    int length = geometry->length;
    uint8_t *const *planes = geometry->planes;
    for (int pair = 0; pair < length * length; pair++) {
        if (intervals)
            planes[PLANE_DIST_LOW][pair] = planes[PLANE_DIST_HIGH][pair] = planes[PLANE_DIST][pair];
        if (sharpness)
            planes[PLANE_SHARPNESS][pair] = MOST_SHARPNESS;
    }
    Mean *misfits = NEW(Mean, length + 1), *all = &misfits[length];
    float *doubts = NEW(float, length);
    measure_misfits(geometry, misfits);
    for (int i = 0; i < length; i++) {
        const Mean *own = misfits[i].count ? &misfits[i] : all;
        float misfit = all->count ? (own->sum / own->count + all->sum / all->count) / 2 : 0;
        doubts[i] =
            all->count ? LEAST_DOUBT + MISFIT_DOUBT * fmaxf(misfit - ROUNDING_MISFIT, 0) : DOUBT_WITHOUT_ANGLES;
    }
    widen(geometry, doubts, intervals, sharpness);
    free(doubts);
    free(misfits);
}

/* The networks give an unknown residue about 40, which is true of a loop but not of half a chain. */
char *doubt_plddt_curve(const Geometry *geometry) {
    int known = 0;
    for (int i = 0; i < geometry->length; i++)
        known += !geometry_is_unknown(geometry, i * geometry->length + i);
    float share = (float)known / (float)geometry->length;
    return known == geometry->length
               ? nullptr
               : text_format("0 %.1f %.1f %.1f 80 100", 20 * share, 40 * share, 30 + 30 * share);
}

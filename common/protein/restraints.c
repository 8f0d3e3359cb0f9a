#include "protein/restraints.h"

#include <stdlib.h>

#include "base/memory.h"
#include "protein/chain.h"

static const float FAR_DISTANCE = BIN_FIRST_DISTANCE + BIN_FAR * BIN_DISTANCE_STEP;
static const float LONGEST_CA_DISTANCE = 30; /* Å: the network was taught no more */

/* Added to the predicted widths: in Å, and for directions as the square of a chord of the unit sphere. */
static const float LEAST_WIDTH = 0.2f, LEAST_CA_WIDTH = 0.6f, FAR_WIDTH = 2, LEAST_SPREAD = 0.01f;

/* For guess_width, in Å: its least, and the mean width of near pairs below which it rises steeply. */
static const float LEAST_GUESS_WIDTH = 5, SHARP_WIDTH = 0.55f;
static const float NEAR_GUESS = 0.005f; /* the share of that width that a near pair gets too */

/* How much more an error counts than the Cβ distance's: as a scale for CA, and as stiffnesses for angles. */
static const float CA_SCALE = 4.5f, DIRECTION_STIFFNESS = 3, OMEGA_SHARE = 0.5f;

/* The EGNN has weighed each pair against all the others, so a CA distance moves this far towards its result,
 * unless the two differ by more than this many expected errors. */
static const float NETWORK_SHARE = 0.75f, NETWORK_REACH = 3;

static const float LEAST_NEAR = 0.5f; /* a run needs a pair this likely to be near, to have angles */

LocalAnchor restraints_anchor() {
    Anchor anchor = bins_anchor(CHAIN_LOCAL_N, vec3(0, 0, 0), CHAIN_LOCAL_C);
    Vec3 z = vec3_unit(anchor.cb), x = vec3_unit(vec3_across(anchor.n, z));
    return (LocalAnchor){anchor.cb, {x, vec3_cross(z, x), z}};
}

/* `upper` is the summary of (i, j) for i < j, and `lower` that of (j, i). Nothing holds a pair in that may be
 * further apart than the network can tell. Both give the stiffness. */
static float set_cb_distance(DistanceRun *run, int k, const float *upper) {
    float median = upper[SUMMARY_MEDIAN], near = MIN(upper[SUMMARY_NEAR], 1.0f);
    float below = fabsf(median - upper[SUMMARY_LOW]), above = fabsf(upper[SUMMARY_HIGH] - median);
    run->cb[k] = median;
    run->cb_scale_below[k] = 1 / (below + (median < FAR_DISTANCE ? LEAST_WIDTH : FAR_WIDTH));
    run->cb_scale_above[k] = wide_positive(2 * near - 1) / (above + LEAST_WIDTH);
    return run->cb_scale_below[k] * run->cb_scale_above[k];
}

static float set_ca_distance(DistanceRun *run, int k, const float *upper, const float *lower, float folded,
                             float guess_width) {
    float distance = lower[SUMMARY_CA_DISTANCE], error = fabsf(lower[SUMMARY_CA_ERROR]);
    float room = (LONGEST_CA_DISTANCE - distance) / (error + 1) - 1,
          far = wide_positive(1 - upper[SUMMARY_NEAR]);
    float off = (folded - distance) / (NETWORK_REACH * error + LEAST_WIDTH / 2);
    run->ca[k] = distance + NETWORK_SHARE * (folded - distance) / (1 + off * off);
    run->ca_scale_below[k] = CA_SCALE / (error + LEAST_CA_WIDTH + (far + NEAR_GUESS) * guess_width);
    run->ca_scale_above[k] = run->ca_scale_below[k] * CLAMP(room, 0.0f, 1.0f);
    return run->ca_scale_below[k] * run->ca_scale_above[k];
}

/* From the length of a mean unit vector: 1 is a sure direction, and 0 is none. */
static float direction_stiffness(float resultant, float near) {
    float sure = MIN(resultant, 1.0f);
    return DIRECTION_STIFFNESS * near * near * sure * sure / (2 * (1 - sure) + LEAST_SPREAD);
}

static void set_angles(AngleRun *run, int k, const float *upper, const float *lower) {
    Vec3 there = vec3_load(upper + SUMMARY_TOWARDS), back = vec3_load(lower + SUMMARY_TOWARDS);
    Vec3 omega = vec3(lower[SUMMARY_OMEGA_COSINE], lower[SUMMARY_OMEGA_SINE], 0);
    float near = MIN(upper[SUMMARY_NEAR], 1.0f);
    run->there_stiffness[k] = direction_stiffness(vec3_length(there), near);
    run->back_stiffness[k] = direction_stiffness(vec3_length(back), near);
    run->omega_stiffness[k] = direction_stiffness(vec3_length(omega), near) * OMEGA_SHARE;
    there = vec3_unit(there), back = vec3_unit(back);
    omega = vec3_scale(vec3_unit(omega), sqrtf(fabsf((1 - there.z * there.z) * (1 - back.z * back.z))));
    wide_set(&run->there, k, there);
    wide_set(&run->back, k, back);
    run->cosine[k] = omega.x;
    run->sine[k] = omega.y;
}

static const float *summary_of(const float *summary, int length, int i, int j) {
    return summary + ((size_t)i * length + j) * SUMMARY_CHANNELS;
}

static bool has_angles(const float *summary, int length, int i, int run) {
    for (int j = MAX(run * WIDE, i + 1); j < MIN((run + 1) * WIDE, length); j++)
        if (summary_of(summary, length, i, j)[SUMMARY_NEAR] >= LEAST_NEAR)
            return true;
    return false;
}

/* The CA distance of a far pair is the network's guess. It steadies a vague geometry, but where the near pairs
 * are sharp they say more, and it could only bend a long helix or hairpin. */
static float guess_width(const float *summary, int length) {
    double widths = LEAST_WIDTH, pairs = 1;
    for (int i = 0; i < length; i++)
        for (int j = i + 1; j < length; j++) {
            const float *upper = summary_of(summary, length, i, j);
            if (upper[SUMMARY_NEAR] >= LEAST_NEAR) {
                widths += fabsf(upper[SUMMARY_MEDIAN] - upper[SUMMARY_LOW]);
                pairs++;
            }
        }
    return LEAST_GUESS_WIDTH + powf(SHARP_WIDTH * (float)(pairs / widths), 4);
}

static void fill_run(Restraints *r, const float *summary, const Placement *network, int i, int run,
                     DistanceRun *distances, AngleRun *angles) {
    for (int j = MAX(run * WIDE, i + 1); j < MIN((run + 1) * WIDE, r->length); j++) {
        const float *upper = summary_of(summary, r->length, i, j),
                    *lower = summary_of(summary, r->length, j, i);
        if (upper[SUMMARY_MEDIAN] == 0 || lower[SUMMARY_CA_DISTANCE] == 0)
            continue;
        int k = j % WIDE;
        float folded = vec3_distance(network[i].ca, network[j].ca);
        float stiffness = set_cb_distance(distances, k, upper) +
                          set_ca_distance(distances, k, upper, lower, folded, r->guess_width);
        stiffness /= 3; /* it acts along one axis of three */
        r->near_pairs += CLAMP(upper[SUMMARY_NEAR], 0.0f, 1.0f);
        r->shift_stiffness[i] += stiffness;
        r->shift_stiffness[j] += stiffness;
        if (angles) {
            set_angles(angles, k, upper, lower);
            r->turn_stiffness[i] += angles->there_stiffness[k] + stiffness / 2;
            r->turn_stiffness[j] += angles->back_stiffness[k] + stiffness / 2;
        }
    }
}

bool restraints_create(Restraints *r, const float *summary, const Placement *network, int length,
                       Error *error) {
    *r = (Restraints){length, DIVIDE_UP(length, WIDE), .first_angles = NEW(size_t, length + 1)};
    r->shift_stiffness = NEW(float, length);
    r->turn_stiffness = NEW(float, length);
    r->guess_width = guess_width(summary, length);
    size_t distance_runs = 0, angle_runs = 0;
    for (int i = 0; i < length; i++) {
        for (int run = i / WIDE; run < r->runs; run++, distance_runs++)
            angle_runs += has_angles(summary, length, i, run);
        r->first_angles[i + 1] = angle_runs;
    }
    DistanceRun *distances = r->distances = calloc(distance_runs + 1, sizeof(DistanceRun));
    AngleRun *angles = r->angles = calloc(angle_runs + 1, sizeof(AngleRun));
    if (!distances || !angles) {
        restraints_destroy(r);
        return error_set(error, "there is no memory for the restraints of %d residues", length);
    }
    for (int i = 0; i < length; i++)
        for (int run = i / WIDE; run < r->runs; run++) {
            AngleRun *own = has_angles(summary, length, i, run) ? angles++ : nullptr;
            if (own)
                *own = (AngleRun){run, .distances = distances};
            fill_run(r, summary, network, i, run, distances++, own);
        }
    return true;
}

void restraints_destroy(Restraints *r) {
    free(r->distances);
    free(r->angles);
    free(r->first_angles);
    free(r->shift_stiffness);
    free(r->turn_stiffness);
    *r = (Restraints){};
}

/* The predicted distances and orientations of residue pairs, as smooth potentials.
 *
 * A pair's error is measured in the widths of its own distributions, and its cost levels off once it is
 * large, so a few wrong pairs cannot bend a model. */
#pragma once

#include "base/error.h"
#include "protein/bins.h"
#include "protein/pose.h"
#include "protein/wide.h"

/* The pairs of one residue with a run of WIDE later ones. Each scale is one over a width; zero leaves a pair
 * out. */
typedef struct {
    float cb[WIDE], cb_scale_below[WIDE], cb_scale_above[WIDE];
    float ca[WIDE], ca_scale_below[WIDE], ca_scale_above[WIDE];
} DistanceRun;

typedef struct {
    int run;
    const DistanceRun *distances;   /* of the same pairs */
    WideVec3 there, back;           /* from each Cβ to the other, in its own axes: this holds θ and φ */
    float cosine[WIDE], sine[WIDE]; /* of ω, times the sines of both φ, without which ω means nothing */
    float there_stiffness[WIDE], back_stiffness[WIDE], omega_stiffness[WIDE];
} AngleRun;

typedef struct {
    int length, runs;
    DistanceRun *distances;                  /* for each residue, from its own run to the last */
    AngleRun *angles;                        /* only where some pair may be near */
    size_t *first_angles;                    /* where each residue's start, and where the last one's end */
    float guess_width;                       /* in Å: added to the error of a far pair's CA distance */
    double near_pairs;                       /* how many are expected */
    float *shift_stiffness, *turn_stiffness; /* how firmly they hold each residue, roughly */
} Restraints;

/* From a summary [length, length, SUMMARY_CHANNELS]; bins.h lays it out. `network` is the EGNN's result.
 * It fails for want of memory. */
bool restraints_create(Restraints *restraints, const float *summary, const Placement *network, int length,
                       Error *error);
void restraints_destroy(Restraints *restraints);

/* Whether all of a residue's pairs are unknown. */
static inline bool restraints_is_loose(const Restraints *restraints, int residue) {
    return restraints->shift_stiffness[residue] == 0;
}

/* The ideal Cβ that pairs are measured on, and the axes of SUMMARY_TOWARDS, in a residue's frame. */
typedef struct {
    Vec3 cb;
    Rotation axes;
} LocalAnchor;

LocalAnchor restraints_anchor();

/* Gives the energy times `weight`, and adds to the pose's slopes. It reads the placements alone. */
double restraints_energy(const Restraints *restraints, Pose *pose, float weight);

/* A long chain's pairs are summed in this many parts, which threads share. */
int restraints_parts(int length);

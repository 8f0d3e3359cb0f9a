/* The paper's bins for the geometry of a residue pair. Both the C and the CUDA compiler read this file.
 *
 * Distance (Cβ to Cβ): 36 bins of 0.5 Å from 2.5 Å. ω and θ: 36 bins of 10° from 0°. φ: 18 bins of 10°.
 * One more bin in each map stands for a pair that is 20.5 Å or more apart, and for the diagonal. */
#pragma once

#include "protein/space.h"

constexpr int BIN_FAR = 36;
constexpr int BIN_FAR_PHI = 18;
constexpr int ANGLE_BINS = 36;
constexpr int MOST_SHARPNESS = 255;

enum { CONTACT_BINS = 11 }; /* below 8 Å */

constexpr float BIN_FIRST_DISTANCE = 2.5f;
constexpr float BIN_DISTANCE_STEP = 0.5f;
constexpr float BIN_ANGLE_STEP = PI / 18;

/* The four maps, then how sure they are. */
typedef enum {
    PLANE_DIST,
    PLANE_OMEGA,
    PLANE_THETA,
    PLANE_PHI,
    PLANE_DIST_LOW,  /* the distance's 10% bin */
    PLANE_DIST_HIGH, /* and its 90% bin */
    PLANE_SHARPNESS, /* 255 times the mean resultant length of ω and θ */
    PLANES,
    MAPS = PLANE_DIST_LOW
} Plane;

/* Where each map's distribution starts among a pair's logits. The angles' are given that the pair is near. */
enum { LOGITS_DIST = 0, LOGITS_OMEGA = 37, LOGITS_THETA = 73, LOGITS_PHI = 109, PAIR_LOGITS = 127 };

/* The folder goes on, after its logits, to the CA distance, that distance's error, and the handedness. */
enum { TRACE_OUTPUTS = 3 };

constexpr float CA_DISTANCE_REACH = 3.0f; /* outputs are clamped at these */
constexpr float CA_ERROR_REACH = 4.0f;

HOST_DEVICE float bins_ca_distance(float output) {
    return 12 * expf(CLAMP(output, -CA_DISTANCE_REACH, CA_DISTANCE_REACH));
}

HOST_DEVICE float bins_ca_error(float output) {
    return 0.05f + expf(MIN(output, CA_ERROR_REACH));
}

/* The image that the sampler denoises: the distance as nine bumps and a flag for "near", then the sine and
 * cosine of ω, θ and φ. A far pair is all zero. */
enum {
    IMAGE_NEAR = 9,
    IMAGE_OMEGA = 10,
    IMAGE_THETA = 12,
    IMAGE_PHI = 14,
    IMAGE_CHANNELS = 16,
    DISTANCE_CHANNELS = IMAGE_OMEGA,
};

/* What the SCL reads of a pair, and what the EGNN reads of two frames. */
enum { EDGE_SYMMETRIC = 3 * DISTANCE_CHANNELS + 3, EDGE_DIRECTED = 4 };
enum { RELATIVE_BUMPS = 13, RELATIVE_CHANNELS = 19 + RELATIVE_BUMPS };

/* A frame as floats: its rotation, its point, and for a true frame whether it is known. */
enum { FRAME_POINT = 9, FRAME_VALUES = 12, TRUTH_KNOWN = FRAME_VALUES, TRUTH_VALUES };
enum { CLOSE_IN_CHAIN = 3 }; /* the error of frames this near each other counts twice */

/* What relaxation needs of a pair's distributions. Most of it is the same for (i, j) and (j, i), so the two
 * share the work: the first channels mean one thing above the diagonal and another below. Lengths are in Å.
 * An unknown pair is all zero. */
enum {
    SUMMARY_LOW = 0, /* i < j: the Cβ distance's 16%, 50% and 84% points, where far counts as 20.5 */
    SUMMARY_MEDIAN,
    SUMMARY_HIGH,
    SUMMARY_NEAR,           /* and the chance that the pair is near */
    SUMMARY_OMEGA_SINE = 0, /* i > j: the means of these */
    SUMMARY_OMEGA_COSINE,
    SUMMARY_CA_DISTANCE,
    SUMMARY_CA_ERROR,
    SUMMARY_TOWARDS, /* both: the mean unit vector from Cβ i to Cβ j, with z along CA-CB and x towards N */
    SUMMARY_CHANNELS = SUMMARY_TOWARDS + 3
};

constexpr float SUMMARY_LEAST_NEAR =
    0.25f; /* a pair less likely than this to be near has zeros for its angles */

/* A residue's logits: φ, ψ and χ1 to χ4 in bins of 10° from 0°; trans or cis for the peptide bond before it;
 * and its lDDT-Cα in bins of 4. */
enum {
    RESIDUE_TORSIONS = 6,
    LOGITS_CIS = RESIDUE_TORSIONS * ANGLE_BINS,
    LOGITS_LDDT = LOGITS_CIS + 2,
    LDDT_BINS = 25,
    RESIDUE_LOGITS = LOGITS_LDDT + LDDT_BINS
};

typedef struct {
    uint8_t map[MAPS];
} Bins;

/* The atoms that a pair's geometry is measured on. */
typedef struct {
    Vec3 n, ca, cb;
} Anchor;

/* Cβ is the ideal one, for glycine too. */
HOST_DEVICE Anchor bins_anchor(Vec3 n, Vec3 ca, Vec3 c) {
    Vec3 u = vec3_sub(ca, n), v = vec3_sub(c, ca);
    Vec3 cb =
        vec3_along(vec3_along(vec3_along(ca, vec3_cross(u, v), -0.58273431f), u, 0.56802827f), v, -0.54067466f);
    Anchor anchor = {n, ca, cb};
    return anchor;
}

HOST_DEVICE uint8_t bins_of_angle(float radians) {
    return (uint8_t)(((int)floorf(radians * (1 / BIN_ANGLE_STEP)) + ANGLE_BINS) % ANGLE_BINS);
}

HOST_DEVICE Bins bins_far() {
    Bins bins = {{BIN_FAR, BIN_FAR, BIN_FAR, BIN_FAR_PHI}};
    return bins;
}

/* For two different residues. */
HOST_DEVICE Bins bins_of_pair(Anchor i, Anchor j) {
    float steps = (vec3_distance(i.cb, j.cb) - BIN_FIRST_DISTANCE) / BIN_DISTANCE_STEP;
    if (!(steps < BIN_FAR))
        return bins_far();
    int phi = (int)(vec3_angle(i.ca, i.cb, j.cb) * (1 / BIN_ANGLE_STEP));
    Bins bins = {{(uint8_t)MAX(steps, 0), bins_of_angle(vec3_dihedral(i.ca, i.cb, j.cb, j.ca)),
                  bins_of_angle(vec3_dihedral(i.n, i.ca, i.cb, j.cb)), (uint8_t)MIN(phi, BIN_FAR_PHI - 1)}};
    return bins;
}

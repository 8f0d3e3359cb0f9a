/* Relaxation on made-up proteins: the gradient against finite differences, and folding from exact restraints.
 */
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "check.h"
#include "protein/confidence.h"
#include "protein/energy.h"
#include "protein/growth.h"
#include "protein/packing.h"
#include "protein/relax.h"
#include "protein/tmscore.h"

static const char SEQUENCE[] = "MARNDCQEGHILKMFPSTWYVXAECKLPA";

enum { LENGTH = sizeof SEQUENCE - 1 };

typedef struct {
    float rotations[LENGTH][9], ca[LENGTH][3], logits[LENGTH][RESIDUE_LOGITS];
    float summary[LENGTH][LENGTH][SUMMARY_CHANNELS];
    Chain chain;
} Made;

/* A helix, which each proline ends and starts again. */
static void make_chain(Made *m) {
    Vec3 n = CHAIN_LOCAL_N, ca = {}, c = CHAIN_LOCAL_C;
    for (int i = 0; i < LENGTH; i++) {
        rotation_store(m->rotations[i], rotation_of_backbone(n, ca, c));
        vec3_store(m->ca[i], ca);
        n = vec3_place(n, ca, c, 1.329f, 116.2f * DEGREE, (SEQUENCE[i + 1] == 'P' ? 150.0f : -43.0f) * DEGREE);
        ca = vec3_place(ca, c, n, 1.458f, 121.7f * DEGREE, PI);
        c = vec3_place(c, n, ca, 1.525f, 111.2f * DEGREE, -63 * DEGREE);
    }
    m->chain = chain_create(SEQUENCE);
    chain_place_backbone(&m->chain, *m->rotations, *m->ca);
}

static Anchor anchor_of(const Made *m, int i) {
    const Vec3 *atoms = m->chain.residues[i].atoms;
    return bins_anchor(atoms[SLOT_N], atoms[SLOT_CA], atoms[SLOT_C]);
}

/* By the angles' own definitions, which the restraints never use. */
static void summarise(float *out, Anchor a, Anchor b, bool upper) {
    const float sure = 0.98f;
    float distance = vec3_distance(a.cb, b.cb), omega = vec3_dihedral(a.ca, a.cb, b.cb, b.ca);
    float theta = vec3_dihedral(a.n, a.ca, a.cb, b.cb), phi = vec3_angle(a.ca, a.cb, b.cb);
    float above[] = {distance - 0.2f, distance, distance + 0.2f, 1};
    float below[] = {sure * sinf(omega), sure * cosf(omega), vec3_distance(a.ca, b.ca), 0.2f};
    memcpy(out, upper ? above : below, sizeof above);
    vec3_store(out + SUMMARY_TOWARDS,
               vec3_scale(vec3(sinf(phi) * cosf(theta), sinf(phi) * sinf(theta), -cosf(phi)), sure));
}

static Made *make(uint64_t key) {
    Made *m = NEW(Made, 1);
    make_chain(m);
    for (int i = 0; i < LENGTH; i++) {
        for (int k = TORSION_CHI * ANGLE_BINS; k < LOGITS_CIS; k++)
            m->logits[i][k] =
                -2 * cosf(3 * spline_knot_angle(k % ANGLE_BINS)) + random_uniform(key, i * LOGITS_CIS + k);
        for (int j = 0; j < LENGTH; j++)
            if (i != j)
                summarise(m->summary[i][j], anchor_of(m, i), anchor_of(m, j), i < j);
    }
    return m;
}

static Target target_of(const Made *m) {
    Target target;
    CHECK(target_create(&target, &m->chain, &(Prediction){*m->rotations, *m->ca, *m->logits, **m->summary},
                        &(Error){{}}));
    return target;
}

static void destroy(Made *m, Target *target) {
    target_destroy(target);
    chain_destroy(&m->chain);
    free(m);
}

static Vec3 random_vector(uint64_t key, int place) {
    return vec3(random_normal(key, 3 * place), random_normal(key, 3 * place + 1),
                random_normal(key, 3 * place + 2));
}

static Placement moved(Placement place, const Slopes *way, float step) {
    place.ca = vec3_along(place.ca, way->shift, step);
    place.frame = rotation_compose(rotation_of_quaternion(1, vec3_scale(way->turn, step / 2)), place.frame);
    for (int chi = 0; chi < MOST_CHI; chi++)
        place.chi[chi] += step * way->chi[chi];
    return place;
}

static Slopes random_way(uint64_t key) {
    Slopes way = {random_vector(key, 0), random_vector(key, 1), {}};
    for (int chi = 0; chi < MOST_CHI; chi++)
        way.chi[chi] = random_normal(key, 6 + chi);
    return way;
}

static void check_gradient(const Target *target, const Weights *weights, Pose *pose, uint64_t key) {
    const float step = 2e-3f;
    Overlaps overlaps = {};
    double errors = 0, sizes = 0;
    for (int i = 0; i < LENGTH; i++) {
        Placement place = pose->places[i];
        Slopes way = random_way(random_bits(key, i));
        energy_of(target, weights, pose, &overlaps);
        const Slopes *slopes = &pose->slopes[i];
        double analytic = vec3_dot(slopes->shift, way.shift) + vec3_dot(slopes->turn, way.turn), numeric = 0;
        for (int chi = 0; chi < MOST_CHI; chi++)
            analytic += slopes->chi[chi] * way.chi[chi];
        for (int sign = -1; sign <= 1; sign += 2) {
            pose->places[i] = moved(place, &way, (float)sign * step);
            numeric += sign * energy_of(target, weights, pose, &overlaps) / (2 * step);
        }
        pose->places[i] = place;
        errors += (analytic - numeric) * (analytic - numeric);
        sizes += numeric * numeric;
    }
    CHECK(sizes > 0 && sqrt(errors / sizes) < 0.01);
    overlaps_destroy(&overlaps);
}

/* Each term in turn, so that a stiff one cannot hide a soft one's mistake. */
static void check_terms(const Target *target, Pose *pose, uint64_t key) {
    const Weights terms[] = {
        {.restraints = 1}, {.bonds = 0.01f}, {.torsions = 3}, {.ramachandran = 3}, {.overlaps = 1}};
    for (int k = 0; k < COUNT(terms); k++)
        check_gradient(target, &terms[k], pose, key);
}

static void test_gradient(uint64_t key) {
    Made *m = make(key);
    for (int k = 0; k < TORSION_CHI * ANGLE_BINS * LENGTH; k++)
        m->logits[k % LENGTH][k / LENGTH] = random_normal(key, k);
    Target target = target_of(m);
    Pose pose = pose_create(LENGTH, target.links);
    for (int i = 0; i < LENGTH; i++) {
        Slopes way = random_way(random_bits(~key, i));
        pose.places[i] = moved(target.network[i], &way, 0.06f);
    }
    check_terms(&target, &pose, key);
    packing_build(&target, &pose);
    check_terms(&target, &pose, key);
    int first = (int)(strchr(SEQUENCE, 'C') - SEQUENCE), second = (int)(strrchr(SEQUENCE, 'C') - SEQUENCE);
    pose.partner[first] = second, pose.partner[second] = first;
    check_terms(&target, &pose, key);
    pose_destroy(&pose);
    destroy(m, &target);
}

static void test_chi_angles() {
    const float chi[MOST_CHI] = {-1.1f, 2.9f, 1.2f, -2};
    for (int kind = 0; kind < RESIDUE_KINDS; kind++) {
        Shape shape = shape_create(kind, kind % 2);
        Atoms atoms;
        shape_place(&shape, rotation_of_quaternion(1, vec3(1, 2, 3)), vec3(5, 6, 7), chi, atoms);
        int path[3 + MOST_CHI] = {SLOT_N, SLOT_CA, SLOT_CB};
        for (int k = 0; k < shape.chi_count; k++) {
            for (path[k + 3] = path[k + 2]; residue_type(kind)->parent[path[k + 3]] != path[k + 2];)
                path[k + 3]++;
            CHECK(fabsf(vec3_dihedral(atoms[path[k]], atoms[path[k + 1]], atoms[path[k + 2]],
                                      atoms[path[k + 3]]) -
                        chi[k]) < 1e-3f);
        }
    }
}

static float rmsd(const Chain *a, const Chain *b) {
    int partner[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        partner[i] = i;
    return tmscore_chains(a, b, partner).rmsd;
}

static void test_growth(uint64_t key) {
    Made *m = make(key);
    Target target = target_of(m);
    Placement places[LENGTH];
    growth_start(&target.restraints, key, places);
    Chain grown = chain_copy(&m->chain);
    for (int i = 0; i < LENGTH; i++)
        grown.residues[i].atoms[SLOT_CA] = places[i].ca;
    CHECK(rmsd(&m->chain, &grown) < 0.05f);
    chain_destroy(&grown);
    destroy(m, &target);
}

/* The network's result is the mirror image. */
static void test_mirror() {
    Made *m = make(1);
    for (int i = 0; i < LENGTH; i++)
        m->ca[i][2] *= -1;
    Target target = target_of(m);
    Decoy decoy;
    relax_fold(&target, &m->chain, &decoy, 1);
    CHECK(rmsd(&m->chain, &decoy.chain) < 0.3f && decoy.misfit < 0.3);
    chain_destroy(&decoy.chain);
    destroy(m, &target);
}

static void test_confidence() {
    Made *m = make(1);
    Target target = target_of(m);
    Error error;
    for (int i = 0; i < LENGTH; i++)
        m->chain.residues[i].confidence = 25.0f * (float)(i % 5);
    CHECK(confidence_calibrate(&m->chain, "10 20 90", &error));
    CHECK(m->chain.residues[1].confidence == 15 && m->chain.residues[3].confidence == 55);
    const char *wrong[] = {"", "50", "0 101", "0 x 100", "0,100", "nan 100", "-1 100"};
    for (int k = 0; k < COUNT(wrong); k++)
        CHECK(!confidence_calibrate(&m->chain, wrong[k], &error));
    Chain decoy = chain_copy(&m->chain);
    decoy.residues[4].atoms[SLOT_CA].x += 20;
    confidence_discount(&decoy, &m->chain, &target.restraints);
    CHECK(decoy.residues[4].confidence < 30 && decoy.residues[24].confidence > 85);
    chain_destroy(&decoy);
    destroy(m, &target);
}

int main() {
    for (uint64_t key = 1; key <= 4; key++) {
        test_gradient(key);
        test_growth(key);
    }
    test_chi_angles();
    test_mirror();
    test_confidence();
    return 0;
}

/* restraints_energy: most of relaxation's arithmetic. Each loop over k is one vector of residue pairs. */
#include <stdlib.h>

#include "base/memory.h"
#include "protein/restraints.h"

enum { RESIDUES_PER_PART = 128, MOST_PARTS = 16 };

typedef struct {
    Vec3 ca, cb;
    Rotation axes;
} Site;

typedef struct {
    WideVec3 ca, cb, x, y, z;
} Sites;

/* The energy's gradient for each CA and Cβ, and for a turn of the axes alone. */
typedef struct {
    WideVec3 ca, cb, turn;
    float energy[WIDE];
} Pulls;

WIDE_PART Site site_at(const Sites *s, int k) {
    return (Site){
        wide_get(&s->ca, k), wide_get(&s->cb, k), {wide_get(&s->x, k), wide_get(&s->y, k), wide_get(&s->z, k)}};
}

/* The cost of a squared error: half of it at first, and never above 2. Its slope is *slope / 2. */
static inline float cost(float squared, float *slope) {
    float inverse = 1 / (1 + squared), fourth = sqrtf(sqrtf(1 + squared));
    float root = fourth * fourth * (fourth * inverse); /* so that no root waits for the division */
    *slope = root * inverse;
    return 2 * (1 - root);
}

/* Adds to the energy, and gives the gradient for the far end. */
WIDE_PART Vec3 stretch(Vec3 apart, float wanted, float scale_below, float scale_above, float *energy) {
    float length = vec3_length(apart), slope;
    float below = wide_positive(wanted - length) * scale_below,
          above = wide_positive(length - wanted) * scale_above;
    *energy += cost(below * below + above * above, &slope);
    return vec3_scale(apart, slope * ((above * scale_above - below * scale_below) / length));
}

WIDE_PART void add_distances(const DistanceRun *restrict run, Site own, const Sites *restrict others,
                             Pulls *restrict ours, Pulls *restrict theirs) {
#pragma GCC unroll 1
    for (int k = 0; k < WIDE; k++) {
        float energy = 0;
        Vec3 cb = stretch(vec3_sub(wide_get(&others->cb, k), own.cb), run->cb[k], run->cb_scale_below[k],
                          run->cb_scale_above[k], &energy);
        Vec3 ca = stretch(vec3_sub(wide_get(&others->ca, k), own.ca), run->ca[k], run->ca_scale_below[k],
                          run->ca_scale_above[k], &energy);
        wide_add(&theirs->cb, k, cb);
        wide_add(&theirs->ca, k, ca);
        wide_add(&ours->cb, k, vec3_scale(cb, -1));
        wide_add(&ours->ca, k, vec3_scale(ca, -1));
        ours->energy[k] += energy;
    }
}

/* With u along the line between the Cβ and a and b along each CA-Cβ, the two products below are the cosine and
 * the sine of ω times the sines of both φ. So no angle is ever taken, and no geometry is singular. */
WIDE_PART void add_angles(const AngleRun *restrict run, Site own, const Sites *restrict others,
                          Pulls *restrict ours, Pulls *restrict theirs) {
#pragma GCC unroll 1
    for (int k = 0; k < WIDE; k++) {
        Site other = site_at(others, k);
        Vec3 apart = vec3_sub(other.cb, own.cb), a = own.axes.z, b = other.axes.z, normal = vec3_cross(a, b);
        float inverse = 1 / vec3_length(apart);
        Vec3 u = vec3_scale(apart, inverse);
        Vec3 there = rotation_apply(own.axes, wide_get(&run->there, k)), there_off = vec3_sub(u, there);
        Vec3 back = rotation_apply(other.axes, wide_get(&run->back, k)), back_off = vec3_add(u, back);
        float a_u = vec3_dot(a, u), b_u = vec3_dot(b, u);
        float cosine = vec3_dot(a, b) - a_u * b_u - run->cosine[k], sine = vec3_dot(u, normal) - run->sine[k];

        float to_there = run->there_stiffness[k], to_back = run->back_stiffness[k],
              to_omega = run->omega_stiffness[k], slope;
        ours->energy[k] +=
            cost(to_there * vec3_dot(there_off, there_off) + to_back * vec3_dot(back_off, back_off) +
                     to_omega * (cosine * cosine + sine * sine),
                 &slope);
        there_off = vec3_scale(there_off, slope * to_there);
        back_off = vec3_scale(back_off, slope * to_back);
        cosine *= slope * to_omega;
        sine *= slope * to_omega;

        Vec3 for_u =
            vec3_along(vec3_along(vec3_along(vec3_add(there_off, back_off), normal, sine), a, -cosine * b_u), b,
                       -cosine * a_u);
        Vec3 for_a = vec3_along(vec3_scale(vec3_along(b, u, -b_u), cosine), vec3_cross(b, u), sine);
        Vec3 turn = vec3_sub(vec3_cross(a, for_a), vec3_cross(there, there_off));
        Vec3 cb = vec3_scale(vec3_across(for_u, u), inverse);
        wide_add(&theirs->cb, k, cb);
        wide_add(&ours->cb, k, vec3_scale(cb, -1));
        wide_add(&ours->turn, k, turn);
        wide_add(&theirs->turn, k,
                 vec3_sub(vec3_cross(for_u, u), turn)); /* turning all of it changes nothing */
    }
}

/* The pairs that start at every `parts`th residue, from the residue `part` on. */
WIDE_FUNCTION static double add_pairs(const Restraints *r, const Sites *sites, Pulls *pulls, int part,
                                      int parts) {
    const DistanceRun *next = r->distances;
    double energy = 0;
    for (int i = 0; i < r->length; i++) {
        int first = i / WIDE, k = i % WIDE;
        const DistanceRun *distances = next;
        next += r->runs - first;
        if (i % parts != part)
            continue;
        Site own = site_at(&sites[first], k);
        Pulls ours = {};
        for (int run = first; run < r->runs; run++)
            add_distances(distances++, own, &sites[run], &ours, &pulls[run]);
        for (const AngleRun *run = r->angles + r->first_angles[i]; run < r->angles + r->first_angles[i + 1];
             run++)
            add_angles(run, own, &sites[run->run], &ours, &pulls[run->run]);
        wide_add(&pulls[first].ca, k, wide_sum(&ours.ca));
        wide_add(&pulls[first].cb, k, wide_sum(&ours.cb));
        wide_add(&pulls[first].turn, k, wide_sum(&ours.turn));
        energy += wide_total(ours.energy);
    }
    return energy;
}

static void merge_pulls(Pulls *restrict sum, const Pulls *restrict part) {
    for (int k = 0; k < WIDE; k++) {
        wide_add(&sum->ca, k, wide_get(&part->ca, k));
        wide_add(&sum->cb, k, wide_get(&part->cb, k));
        wide_add(&sum->turn, k, wide_get(&part->turn, k));
    }
}

/* `pulls` has room for each part's runs, and the first part's end as the sum. */
static double add_parts(const Restraints *r, const Sites *sites, Pulls *pulls, int parts) {
    double energies[MOST_PARTS] = {};
    for (int part = 0; part < parts; part++) {
#pragma omp task shared(energies) if (parts > 1)
        energies[part] = add_pairs(r, sites, pulls + part * r->runs, part, parts);
    }
#pragma omp taskwait
    for (int part = 1; part < parts; part++) {
        energies[0] += energies[part];
        for (int run = 0; run < r->runs; run++)
            merge_pulls(&pulls[run], &pulls[part * r->runs + run]);
    }
    return energies[0];
}

int restraints_parts(int length) {
    int parts = 1;
    while (parts < MOST_PARTS && 2 * parts * RESIDUES_PER_PART <= length)
        parts *= 2;
    return parts;
}

double restraints_energy(const Restraints *r, Pose *pose, float weight) {
    LocalAnchor anchor = restraints_anchor();
    Sites *sites = NEW(Sites, r->runs);
    int parts = restraints_parts(r->length);
    Pulls *pulls = NEW(Pulls, parts * r->runs);
    for (int i = 0; i < r->length; i++) {
        const Placement *place = &pose->places[i];
        Rotation axes = rotation_compose(place->frame, anchor.axes);
        Sites *s = &sites[i / WIDE];
        wide_set(&s->ca, i % WIDE, place->ca);
        wide_set(&s->cb, i % WIDE, vec3_add(place->ca, rotation_apply(place->frame, anchor.cb)));
        wide_set(&s->x, i % WIDE, axes.x);
        wide_set(&s->y, i % WIDE, axes.y);
        wide_set(&s->z, i % WIDE, axes.z);
    }
    double energy = add_parts(r, sites, pulls, parts);
    for (int i = 0; i < r->length; i++) {
        const Pulls *p = &pulls[i / WIDE];
        Site site = site_at(&sites[i / WIDE], i % WIDE);
        Vec3 cb = wide_get(&p->cb, i % WIDE), lever = vec3_cross(vec3_sub(site.cb, site.ca), cb);
        Slopes *slopes = &pose->slopes[i];
        slopes->shift = vec3_along(slopes->shift, vec3_add(wide_get(&p->ca, i % WIDE), cb), weight);
        slopes->turn = vec3_along(slopes->turn, vec3_add(wide_get(&p->turn, i % WIDE), lever), weight);
    }
    free(sites);
    free(pulls);
    return weight * energy;
}

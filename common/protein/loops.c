#include "protein/loops.h"

#include "protein/chain.h"

/* An extended chain's CA atoms, in Å: the rise for each, and their zigzag either side of the line. */
static const float RISE = 3.3f, ZIGZAG = 0.9f;

/* In Å. The coil and the limit keep the longest run within the PDB format's columns. */
static const float STRAIGHT = 50, COIL_RADIUS = 35, COIL_PITCH = 11, HIGHEST_ARCH = 700;

static const float OWN_WAY = 3; /* how much a tail heeds its residue, against the way out */
static const float CROWD = 12;  /* Å: the residues within this say which way is out */

static Vec3 outwards(const Restraints *r, const Placement *places, Vec3 from) {
    Vec3 sum = {0.01f, 0.02f, 0.03f}; /* some way, if there is no other */
    for (int i = 0; i < r->length; i++)
        if (!restraints_is_loose(r, i))
            sum = vec3_along(sum, vec3_unit(vec3_sub(from, places[i].ca)),
                             vec3_within(from, places[i].ca, CROWD) ? 1 : 0.05f);
    return vec3_unit(sum);
}

/* It starts at a residue that is held, and heads out. A loop arches to another; a tail ends in a wide coil. */
typedef struct {
    Vec3 from, to;
    Vec3 out, aside; /* unit vectors */
    int steps;
    bool head, tail;
} Path;

static Vec3 point_on_tail(const Path *path, float along) {
    float coiled = wide_positive(along - STRAIGHT), angle = coiled / COIL_RADIUS;
    Vec3 point = vec3_along(path->from, path->out, along - coiled + COIL_PITCH * angle / (2 * PI));
    point = vec3_along(point, vec3_cross(path->out, path->aside), COIL_RADIUS * sinf(angle));
    return vec3_along(point, path->aside, COIL_RADIUS * (1 - cosf(angle)));
}

static Vec3 point_on_arch(const Path *path, float share) {
    float length = RISE * (float)path->steps, span = vec3_distance(path->from, path->to);
    float height = MIN(sqrtf(wide_positive(length * length - span * span)) / 2, HIGHEST_ARCH);
    Vec3 straight = vec3_along(path->from, vec3_sub(path->to, path->from), share);
    return vec3_along(straight, path->out, height * sinf(PI * share));
}

static Vec3 point_on(const Path *path, int step) {
    float along = RISE * (float)(path->head ? path->steps - step : step);
    Vec3 point = path->head || path->tail ? point_on_tail(path, along)
                                          : point_on_arch(path, (float)step / (float)path->steps);
    bool coiled = (path->head || path->tail) && along > STRAIGHT;
    return vec3_along(point, coiled ? path->out : path->aside, step % 2 ? ZIGZAG : -ZIGZAG);
}

/* For the residues from `first` up to `end`. */
static Path path_for(const Restraints *r, const Placement *places, int first, int end) {
    Path path = {.steps = end - first + 1, .head = first == 0, .tail = end == r->length};
    const Placement *before = &places[path.head ? MIN(end, r->length - 1) : first - 1];
    path.from = before->ca;
    path.to = path.tail ? path.from : places[end].ca;
    Vec3 out = vec3_add(outwards(r, places, path.from), outwards(r, places, path.to));
    Vec3 across = vec3_sub(path.to, path.from);
    if (path.head || path.tail) { /* it leaves the way that its residue points, or it would wrench that round */
        out =
            vec3_along(out, rotation_apply(before->frame, path.head ? CHAIN_LOCAL_N : CHAIN_LOCAL_C), OWN_WAY);
        across = before->frame.z;
    }
    path.out = vec3_unit(out);
    path.aside = vec3_unit(vec3_cross(path.out, across));
    return path;
}

void loops_lay(const Restraints *r, Placement *places) {
    for (int first = 0, end; first < r->length; first = end + 1) {
        for (end = first; end < r->length && restraints_is_loose(r, end);)
            end++;
        Path path = end > first ? path_for(r, places, first, end) : (Path){};
        for (int step = 1; step < path.steps; step++) {
            Placement *place = &places[first + step - 1];
            place->ca = point_on(&path, step);
            place->frame =
                rotation_of_backbone(point_on(&path, step - 1), place->ca, point_on(&path, step + 1));
        }
    }
}

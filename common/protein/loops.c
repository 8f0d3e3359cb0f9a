#include "protein/loops.h"

#include "protein/chain.h"

/* An extended chain's CA atoms, in Å: the rise for each, and their zigzag either side of the line. */
static const float RISE = 3.3f, ZIGZAG = 0.9f;

static const float CROWD = 12; /* Å: the residues within this say which way is out */

static Vec3 outwards(const Restraints *r, const Placement *places, Vec3 from) {
    Vec3 sum = {0.01f, 0.02f, 0.03f}; /* some way, if there is no other */
    for (int i = 0; i < r->length; i++)
        if (!restraints_is_loose(r, i))
            sum = vec3_along(sum, vec3_unit(vec3_sub(from, places[i].ca)),
                             vec3_within(from, places[i].ca, CROWD) ? 1 : 0.05f);
    return vec3_unit(sum);
}

/* From one point to another, bulging on the way. */
typedef struct {
    Vec3 from, to, bulge, aside;
    int steps;
} Path;

static Vec3 point_on(const Path *path, int step) {
    float share = (float)step / (float)path->steps;
    Vec3 straight = vec3_along(path->from, vec3_sub(path->to, path->from), share);
    return vec3_along(vec3_along(straight, path->bulge, sinf(PI * share)), path->aside,
                      step % 2 ? ZIGZAG : -ZIGZAG);
}

/* For the residues from `first` up to `end`. */
static Path path_for(const Restraints *r, const Placement *places, int first, int end) {
    Path path = {.steps = end - first + 1};
    bool head = first == 0, tail = end == r->length;
    const Placement *before = &places[head ? MIN(end, r->length - 1) : first - 1],
                    *after = tail ? before : &places[end];
    path.from = before->ca;
    path.to = after->ca;
    Vec3 out = vec3_add(outwards(r, places, path.from), outwards(r, places, path.to));
    if (head || tail) /* a tail leaves the way that its residue points, or it would wrench that round */
        out = vec3_along(out, rotation_apply(before->frame, head ? CHAIN_LOCAL_N : CHAIN_LOCAL_C), 3);
    out = vec3_unit(out);
    float length = RISE * (float)path.steps, span = vec3_distance(path.from, path.to);
    if (head)
        path.from = vec3_along(path.to, out, length);
    else if (tail)
        path.to = vec3_along(path.from, out, length);
    else
        path.bulge = vec3_scale(out, sqrtf(wide_positive(length * length - span * span)) / 2);
    Vec3 across = head || tail ? vec3(0.48f, 0.6f, -0.64f) : vec3_sub(path.to, path.from);
    path.aside = vec3_unit(vec3_cross(out, across));
    return path;
}

void loops_lay(const Restraints *r, Placement *places) {
    for (int first = 0, end; first < r->length; first = end + 1) {
        for (end = first; end < r->length && restraints_is_loose(r, end);)
            end++;
        Path path = end > first ? path_for(r, places, first, end) : (Path){0};
        for (int step = 1; step < path.steps; step++) {
            Placement *place = &places[first + step - 1];
            place->ca = point_on(&path, step);
            place->frame =
                rotation_of_backbone(point_on(&path, step - 1), place->ca, point_on(&path, step + 1));
        }
    }
}

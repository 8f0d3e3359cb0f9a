#include "stages/features.h"

#include "stages/stage.h"

const Option FEATURE_OPTIONS[] = {
    {"sequence", "FASTA", "put each of these sequences on the geometry, in place of its own", OPTION_TEXT,
     SETTING(features.sequence)},
    {},
};

void features_run(Session *s, const Job *in, Job *out) {
    Context *c = &s->context;
    Planes planes;
    for (Plane plane = 0; plane < PLANES; plane++)
        planes.plane[plane] = job_get(c, in, geometry_plane_name(plane));
    Features features = scl_run(c, &s->model->scl, job_sequence(in), &planes, nullptr);
    job_put(c, out, "node", features.node, 2);
    job_put(c, out, "edge", features.edge, 3);
    for (Plane plane = PLANE_DIST_LOW; plane <= PLANE_DIST_HIGH;
         plane++) /* they tell which pairs are unknown */
        job_put(c, out, geometry_plane_name(plane), planes.plane[plane], 2);
}

#include "stages/decode.h"

#include "stages/stage.h"

void decode_run(Session *s, const Job *in, Job *out) {
    Context *c = &s->context;
    Planes planes = op_planes(c, decoder_run(c, &s->model->decoder, job_get(c, in, "latent")));
    for (Plane plane = 0; plane < PLANES; plane++)
        job_put(c, out, geometry_plane_name(plane), planes.plane[plane], 2);
}

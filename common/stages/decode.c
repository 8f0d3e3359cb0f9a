#include "stages/decode.h"

#include "stages/stage.h"

void decode_run(Session *s, const Job *in, Job *out) {
    Context *c = &s->context;
    Planes planes = op_planes(c, decoder_run(c, &s->model->decoder, job_get(c, in, "latent")));
    Planes doubt = {};
    for (Plane plane = MAPS; plane < PLANES; plane++)
        doubt.plane[plane] = job_get(c, in, diffuse_doubt_name(plane));
    bool sampled = tensor_given(doubt.plane[MAPS]);
    if (sampled)
        op_widen_planes(c, &planes, &doubt);
    for (Plane plane = 0; plane < PLANES; plane++)
        job_put(c, out, geometry_plane_name(plane), planes.plane[plane], 2);

    /* Any folder takes any geometry, so the geometry must bring its generator's calibration along. */
    const char *curve =
        record_get(&model_file(s->model, STAGE_DECODE)->record, sampled ? "noisy_plddt_curve" : "plddt_curve");
    if (curve)
        record_set(&out->about, "plddt_curve", "%s", curve);
}

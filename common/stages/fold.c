#include "stages/fold.h"

#include "stages/stage.h"

const Option FOLD_OPTIONS[] = {
    {"outdir", "DIR", "write DIR/ID.pdb and DIR/ID.json for each sequence", OPTION_TEXT, SETTING(fold.outdir)},
    {"format", MODEL_FORMAT_NAMES, "PDB (default), or the network's raw outputs as records", OPTION_CHOICE,
     SETTING(fold.format)},
    {0},
};

void fold_run(Session *s, const Job *in, Job *out) {
    Context *c = &s->context;
    Features features = {.node = job_get(c, in, "node")};
    features.edge = job_get(c, in, "edge");
    Tensor start = egnn_start(c, &s->model->egnn, features.edge);
    Folded folded = egnn_run(c, &s->model->egnn, features, start);
    job_put(c, out, "start", start, 2);
    job_put(c, out, "ca", folded.frames.points, 2);
    job_put(c, out, "rotation", view_reshaped(folded.frames.rotations, start.shape[1], 3, 3), 3);
    job_put(c, out, "residue_logits", folded.residue_logits, 2);
    job_put(c, out, "plddt", view_swapped(folded.plddt), 1);
}

#include "stages/fold.h"

#include "stages/stage.h"

const Option FOLD_OPTIONS[] = {
    {"outdir", "DIR", "write DIR/ID.pdb and DIR/ID.json for each sequence", OPTION_TEXT, SETTING(fold.outdir)},
    {"format", MODEL_FORMAT_NAMES, "PDB (default), mmCIF, or the network's raw outputs as records",
     OPTION_CHOICE, SETTING(fold.format)},
    {"decoys", "N", "fold from N starts or more, and write the N of lowest energy (default 1)", OPTION_INTEGER,
     SETTING(fold.decoys), .least = 1, .most = MOST_DECOYS},
    {"no-relax", nullptr, "write the network's own backbone: loose bonds and no side chains", OPTION_FLAG,
     SETTING(fold.no_relax)},
    {},
};

const char *fold_conflict(const FoldSettings *settings) {
    bool relaxes = !settings->no_relax && settings->format != MODEL_FORMAT_STREAM;
    return settings->decoys > 1 && !relaxes
               ? "decoys are made by relaxation, so --decoys does not go with --no-relax or --format stream"
               : nullptr;
}

/* Sets the metadata that says what is to be made of the frames. */
static void fold_describe(const FoldSettings *settings, Record *about) {
    record_set_choice(about, "format", MODEL_FORMAT_NAMES, settings->format);
    record_set(about, "relaxed", "%s", settings->no_relax ? "no" : "yes");
    record_set(about, "decoys", "%d", MAX(settings->decoys, 1));
}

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
    if (!s->settings->fold.no_relax) {
        Tensor low = job_get(c, in, geometry_plane_name(PLANE_DIST_LOW));
        Tensor high = job_get(c, in, geometry_plane_name(PLANE_DIST_HIGH));
        job_put(c, out, "restraints", egnn_restraints(c, &s->model->egnn, features.edge, low, high), 3);
    }
    fold_describe(&s->settings->fold, &out->about);
}

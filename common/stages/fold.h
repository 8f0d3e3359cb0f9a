/* The last stage: features to each residue's frame and confidence. results.h makes models of those. */
#pragma once

#include "base/options.h"
#include "stages/job.h"

typedef enum { MODEL_FORMAT_PDB, MODEL_FORMAT_CIF, MODEL_FORMAT_STREAM } ModelFormat;

#define MODEL_FORMAT_NAMES "pdb|cif|stream" /* a model's format is its file's ending too */

enum { MOST_DECOYS = 1000 };

typedef struct {
    const char *outdir;
    ModelFormat format;
    int decoys; /* 0 for the default */
    bool no_relax;
} FoldSettings;

extern const Option FOLD_OPTIONS[];

/* Why the settings cannot go together, or nullptr. */
const char *fold_conflict(const FoldSettings *settings);

void fold_run(Session *session, const Job *in, Job *out);

/* The last stage: features to each residue's frame and confidence. results.h makes models of those. */
#pragma once

#include "base/options.h"
#include "stages/job.h"

typedef enum { MODEL_FORMAT_PDB, MODEL_FORMAT_STREAM } ModelFormat;

#define MODEL_FORMAT_NAMES "pdb|stream"

typedef struct {
    const char *outdir;
    ModelFormat format;
} FoldSettings;

extern const Option FOLD_OPTIONS[];

void fold_run(Session *session, const Job *in, Job *out);

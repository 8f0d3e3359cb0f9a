/* A generator makes a geometry of a sequence: the first three stages. The tools do not know which one they run.
 */
#pragma once

#include "stages/job.h"
#include "stages/settings.h"

typedef struct Model Model; /* in model.h */

typedef struct {
    /* Finds the model's files, and sets its generator's path and digest. */
    bool (*open)(Model *model, Error *error);
    bool (*load)(Model *model, Stage stage, const Settings *settings, Error *error);
    void (*close)(Model *model); /* also after a failure of the others */
    void (*run[STAGE_SCL])(Session *session, const Job *in, Job *out);
} Generator;

extern const Generator PAIR_GENERATOR;   /* ours, from one file: a pixel for each residue pair */
extern const Generator STABLE_GENERATOR; /* the paper's, from a Stable Diffusion folder */

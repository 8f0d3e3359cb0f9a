/* The five stages. Each is a function from a job to a job, whether a tool runs one or tdf-predict runs all. */
#pragma once

#include "stages/job.h"
#include "stages/model.h"

/* What lasts from one record to the next. */
struct Session {
    const Settings *settings;
    Context context;
    Model *model;
    Progress progress;
    bool shares_model; /* with other threads, so it is loaded already and must not change */
};

/* The model has that stage loaded. `sample` counts from 1. A failure stays in the session's context. */
Job stage_run(Session *session, Stage stage, const Job *job, int sample);

/* The tools of a run of stages, as "tdf-diffuse | tdf-decode", for free(). */
char *stage_tools(Stage first, Stage last);

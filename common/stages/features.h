/* The fourth stage: a sequence and a geometry to the SCL's features. */
#pragma once

#include "base/options.h"
#include "stages/job.h"

typedef struct {
    const char *sequence;
} FeatureSettings;

extern const Option FEATURE_OPTIONS[];

void features_run(Session *session, const Job *in, Job *out);

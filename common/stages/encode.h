/* The first stage: a sequence, with any evidence, to its embedding. */
#pragma once

#include "base/options.h"
#include "stages/job.h"

typedef struct {
    Range range;
    bool keep_esm;
    const char *cache;
} EncodeSettings;

extern const Option ENCODE_OPTIONS[];

void encode_run(Session *session, const Job *in, Job *out);

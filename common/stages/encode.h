/* The first stage: a sequence, with any evidence, to its embedding. */
#pragma once

#include "stages/evidence.h"
#include "stages/job.h"

typedef struct {
    Range range;
    bool keep_esm;
    const char *cache;
    EvidenceSettings evidence;
} EncodeSettings;

extern const Option ENCODE_OPTIONS[];

void encode_run(Session *session, const Job *in, Job *out);

/* The third stage: a latent to the planes of its geometry. */
#pragma once

#include "stages/job.h"

void decode_run(Session *session, const Job *in, Job *out);

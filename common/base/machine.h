/* What this process may use, within the limits of its container or batch job. */
#pragma once

#include "base/common.h"

/* Sets OpenMP's threads: `requested`, or for 0 as many as the affinity mask, OMP_NUM_THREADS and the CPU quota
 * allow. */
void machine_use_threads(int requested);

/* Starts them now, so that a tool which waits for its input does not start them once that has come. */
void machine_start_threads();

size_t machine_free_memory();    /* for large blocks, so less a margin for all the small ones */
bool machine_limits_addresses(); /* as ulimit -v does, so that memory counts before it is touched */
double machine_seconds();        /* a monotonic clock */

/* `relative`, from the folder of the running program. For free(). */
char *machine_beside_program(const char *relative);

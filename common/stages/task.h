/* One record's work, in whichever thread does it: compute, relax, wait for the earlier records, write. */
#pragma once

#include "base/crew.h"
#include "stages/passes.h"
#include "stages/results.h"
#include "stages/sink.h"
#include "stages/tally.h"
#include "tensor/pool.h"

/* What the tasks of a run share. All but `stopped` belongs to the task whose turn it is. */
typedef struct {
    const Settings *settings;
    Pool pool;
    Crew crew;
    Threader threader;
    Sink sink;
    Results results;
    Tally tally;
    Progress *progress;
    _Atomic bool stopped; /* no later record could succeed */
    bool lost;            /* because a write failed, for this cause: */
    Error loss;
} Batch;

/* Each takes the piece over, and returns once the next may be started. `request` goes into the stamp. */

/* Computes in the caller's thread and session. Only the relaxation may go on beside later work. */
void task_run_here(Batch *batch, Session *session, Piece piece, Digest request);

/* Computes beside other records, on a CPU back end of its own. The model must stay until crew_wait. */
void task_run_beside(Batch *batch, Model *model, int threads, Piece piece, Digest request);

/* The same on a GPU, in a context of the batch's pool, which it gives back. */
void task_run_pooled(Batch *batch, Model *model, Context *context, Piece piece, Digest request);

void task_pass_error(Batch *batch, Piece piece);
void task_skip(Batch *batch, Piece piece, const Row *finished);

/* Finishes results, ranks the models of each sequence, and writes them. */
#pragma once

#include "formats/names.h"
#include "formats/output.h"
#include "stages/fold.h"
#include "stages/modelling.h"

/* Set the first three. */
typedef struct {
    const FoldSettings *settings;
    Output *output; /* where models go unless there is a folder for them */
    int workers;    /* threads that finish results while the caller goes on; with 0 the caller does it */

    Names names;
    struct Task **tasks; /* with the workers, the oldest first */
    int task_count;
    Result *held; /* the finished samples so far of one sequence */
    int count;
} Results;

/* Takes the result over. A sequence's models are written, in the order of their adding, some time after they
 * are all there, and at the latest by results_flush. False means that a write failed. */
bool results_add(Results *results, Result result, Error *error);
bool results_flush(Results *results, Error *error);
void results_destroy(Results *results);

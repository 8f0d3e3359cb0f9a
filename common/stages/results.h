/* Turns frames records into models, ranks the samples of each sequence, and writes them. */
#pragma once

#include "formats/names.h"
#include "formats/output.h"
#include "formats/record.h"
#include "protein/chain.h"
#include "stages/fold.h"

typedef struct {
    Record about;
    Chain chain;
} Result;

/* Set the first two. */
typedef struct {
    const FoldSettings *settings;
    Output *output; /* where models go unless there is a folder for them */

    Names names;
    Result *held; /* the samples so far of one sequence */
    int count;
} Results;

/* The model for a frames record. False is that record's own failure. */
bool result_create(Result *result, const Record *frames, Error *error);

/* Takes the result over, and writes its sequence's when they are all there. False means that a write failed. */
bool results_add(Results *results, Result result, Error *error);
bool results_flush(Results *results, Error *error);
void results_destroy(Results *results);

/* A checkpoint: all that a killed run needs to go on to the result that it would have had. */
#pragma once

#include "training/trainer.h"

typedef struct {
    double seconds; /* spent so far */
    char *log;      /* the table so far */
} History;

char *resume_path(const Trainer *t); /* for free() */

bool resume_save(const Trainer *t, const History *history, Error *error);

/* Refuses the checkpoint of a run with other data, weights or settings. */
bool resume_load(Trainer *t, History *history, Error *error);

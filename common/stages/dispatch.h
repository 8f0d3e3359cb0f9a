/* Decides where each record's work is done: nowhere if it is finished, beside others if it is short, or alone.
 */
#pragma once

#include "stages/task.h"

typedef struct {
    Batch batch;
    Session session;
    Digest request; /* the run's part; empty without a folder */
    char *loaded;   /* what the records say that the session's model serves */
} Dispatcher;

/* Takes the piece over. */
void dispatch(Dispatcher *dispatcher, Piece piece);

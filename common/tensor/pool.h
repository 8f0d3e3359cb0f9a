/* Contexts on twins of a GPU's back end. A short chain leaves much of a GPU idle, and so does the host's work
 * between two chains; several chains at once fill those gaps. One thread takes, and any gives back. */
#pragma once

#include <pthread.h>

#include "tensor/context.h"

enum {
    POOL_SIZE = 4,
    POOL_PAIRS = 480000, /* residue pairs that fill the GPU: no chain joins others beyond this */
};

typedef struct {
    Context contexts[POOL_SIZE];
    double pairs[POOL_SIZE]; /* 0 where free */
    pthread_mutex_t lock;
    pthread_cond_t changed;
} Pool;

Pool pool_create();

/* Waits for room. nullptr if a twin cannot be made. */
Context *pool_take(Pool *pool, Backend *backend, double pairs);
void pool_give_back(Pool *pool, const Context *context);

/* Waits for every context, and releases it. Nothing is then left to destroy. */
void pool_clear(Pool *pool);

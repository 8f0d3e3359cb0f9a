#include "tensor/pool.h"

Pool pool_create() {
    return (Pool){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

/* The first free place, so that the chains which run alone share one arena; or -1. */
static int room_for(const Pool *pool, double pairs) {
    int place = -1;
    double running = 0;
    for (int k = POOL_SIZE - 1; k >= 0; k--) {
        running += pool->pairs[k];
        place = pool->pairs[k] == 0 ? k : place;
    }
    return running == 0 || running + pairs <= POOL_PAIRS ? place : -1;
}

static int await_room(Pool *pool, double pairs) {
    pthread_mutex_lock(&pool->lock);
    int place;
    while ((place = room_for(pool, pairs)) < 0)
        pthread_cond_wait(&pool->changed, &pool->lock);
    pool->pairs[place] = MAX(pairs, 1);
    pthread_mutex_unlock(&pool->lock);
    return place;
}

Context *pool_take(Pool *pool, Backend *backend, double pairs) {
    Context *c = &pool->contexts[await_room(pool, pairs)];
    Error unused;
    if (!c->backend)
        *c = context_create(backend->twin(backend, &unused));
    if (!c->backend)
        pool_give_back(pool, c);
    return c->backend ? c : nullptr;
}

void pool_give_back(Pool *pool, const Context *context) {
    pthread_mutex_lock(&pool->lock);
    pool->pairs[context - pool->contexts] = 0;
    pthread_cond_signal(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

void pool_clear(Pool *pool) {
    pool_give_back(pool, &pool->contexts[await_room(pool, POOL_PAIRS)]);
    for (Context *c = pool->contexts; c < pool->contexts + POOL_SIZE; c++) {
        Backend *backend = c->backend;
        if (backend) {
            context_destroy(c);
            backend->destroy(backend);
        }
        *c = (Context){};
    }
}

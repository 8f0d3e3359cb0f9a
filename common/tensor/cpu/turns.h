/* Shares out tasks 0 to count - 1. A thread works through its own run of them, so it meets the rows that it had
 * in the last operation, which another core's cache would be slow to give up; then it helps with the others'
 * runs. */
#pragma once

#include <stdatomic.h>

#include "tensor/cpu/state.h"

typedef struct {
    alignas(CACHE_LINE) atomic_int next;
    int end;
} Run;

typedef struct {
    Run *runs;
    int threads;
    int helped; /* the runs that this thread has finished, so each needs its own copy */
} Turns;

static inline Turns turns_create(Scratch *shared, int count) {
    int threads = shared->cpu->threads;
    Turns turns = {scratch_take(shared, threads * sizeof(Run) / 4), threads, 0};
    for (int thread = 0; thread < threads; thread++) {
        atomic_init(&turns.runs[thread].next, (int)((int64_t)count * thread / threads));
        turns.runs[thread].end = (int)((int64_t)count * (thread + 1) / threads);
    }
    return turns;
}

/* The calling thread's next task, or -1. */
static inline int turns_take(Turns *turns) {
    for (; turns->helped < turns->threads; turns->helped++) {
        Run *run = &turns->runs[(omp_get_thread_num() + turns->helped) % turns->threads];
        if (atomic_load_explicit(&run->next, memory_order_relaxed) >= run->end)
            continue;
        int task = atomic_fetch_add_explicit(&run->next, 1, memory_order_relaxed);
        if (task < run->end)
            return task;
    }
    return -1;
}

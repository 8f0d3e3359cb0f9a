/* What the CPU back end keeps between operations. */
#pragma once

#include <assert.h>
#include <omp.h>

#include "tensor/backend.h"
#include "tensor/cpu/fetch.h"
#include "tensor/cpu/openblas.h"

/* Address space, of which a thread touches one or two megabytes. The limits in layers.h keep it enough. */
enum { SCRATCH_BYTES = 64 << 20 };

typedef struct {
    Backend table;
    int threads;
    bool pairs;    /* FORMAT_PAIRED is worth its bit */
    char *scratch; /* a part for each thread, then one that they share */
    Sgemm sgemm;   /* for the portable set */
} Cpu;

/* Working memory, passed by value: what a function takes is free again when it returns. */
typedef struct {
    const Cpu *cpu;
    char *next, *end;
    Fetch *fetch; /* the thread's, or nullptr */
} Scratch;

static inline Scratch scratch_part(const Cpu *cpu, int part) {
    char *start = cpu->scratch + (size_t)part * SCRATCH_BYTES;
    return (Scratch){cpu, start, start + SCRATCH_BYTES, nullptr};
}

static inline Scratch scratch_of_thread(const Cpu *cpu) {
    return scratch_part(cpu, omp_get_thread_num());
}

static inline Scratch scratch_shared(const Cpu *cpu) {
    return scratch_part(cpu, cpu->threads);
}

/* Room for `count` values of four bytes. */
static inline void *scratch_take(Scratch *scratch, size_t count) {
    char *block = scratch->next;
    scratch->next += ROUND_UP(4 * count, CACHE_LINE);
    assert(scratch->next <= scratch->end);
    return block;
}

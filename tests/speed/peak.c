/* Prints this machine's peaks on all threads: the products' instructions with nothing to wait for, in GOP/s,
 * and reading memory, in GB/s. It is compiled for the processor that builds it. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/machine.h"
#include "base/memory.h"
#include "tensor/cpu/words.h"

enum { SUMS = 12, STEPS = 1 << 22, LAPS = 12, STREAMS = 4, MEMORY_BYTES = 1 << 30 };

#define ARITHMETIC(name, dot)                                                                                  \
    static void name(const char *memory) {                                                                     \
        Words sums[SUMS] = {}, x = words_load(memory), y = words_load(memory + VECTOR_BYTES);                  \
        for (int step = 0; step < STEPS; step++) {                                                             \
            UNROLLED                                                                                           \
            for (int k = 0; k < SUMS; k++) {                                                                   \
                sums[k] = dot(sums[k], x, y);                                                                  \
                __asm__ volatile("" : "+v"(sums[k]));                                                          \
            }                                                                                                  \
        }                                                                                                      \
    }

ARITHMETIC(floats, words_dot_floats)
ARITHMETIC(shorts, words_dot_shorts)
#if HAS_VNNI
ARITHMETIC(bytes, words_dot_bytes)
#else
ARITHMETIC(bytes, words_dot_narrow)
#endif

static void reading(const char *memory) {
    size_t part = MEMORY_BYTES / STREAMS / omp_get_num_threads();
    const char *own = memory + part * STREAMS * omp_get_thread_num();
    Words seen = {};
    for (size_t at = 0; at + VECTOR_BYTES <= part; at += VECTOR_BYTES)
        for (int stream = 0; stream < STREAMS; stream++)
            seen |= words_load(own + stream * part + at);
    __asm__ volatile("" : "+v"(seen));
}

static void report(const char *name, void (*work)(const char *), const char *memory, double amount) {
    double best = INFINITY;
    for (int lap = 0; lap < LAPS; lap++) {
        double began = machine_seconds();
#pragma omp parallel
        work(memory);
        best = fmin(best, machine_seconds() - began);
    }
    printf("%s\t%.0f\n", name, 1e-9 * amount / best);
}

int main() {
    machine_use_threads(0);
    char *memory = memory_map(MEMORY_BYTES);
    if (!memory)
        return EXIT_FAILURE;
    memset(memory, 0x3c, MEMORY_BYTES);
    double operations = 2.0 * LANES * SUMS * STEPS * omp_get_max_threads();
    report("floats", floats, memory, operations);
    report("shorts", shorts, memory, 2 * operations);
    report("bytes", bytes, memory, 4 * operations);
    report("memory", reading, memory, MEMORY_BYTES);
    memory_unmap(memory, MEMORY_BYTES);
    return EXIT_SUCCESS;
}

/* Memory that a thread will soon need. Work on a tile alternates between memory and arithmetic, which hides the
 * pattern from the processor's own prefetching; so the products ask for these lines, a few at a time, while
 * they run. It is only a hint: what does not fit, or is not reached, is simply read later. */
#pragma once

#include "tensor/tensor.h"

enum { CACHE_LINE = 64, MOST_AREAS = 16 };

/* `runs` stretches of `lines` cache lines, `stride` bytes apart. */
typedef struct {
    const char *start;
    ptrdiff_t stride;
    int runs, lines;
    bool written;
} Area;

typedef struct {
    int next, count; /* of the areas */
    int done;        /* the lines of the next run that are already asked for */
    bool writing;    /* what is added now will be written, so no other core may keep a copy */
    Area areas[MOST_AREAS];
} Fetch;

static inline void fetch_clear(Fetch *fetch) {
    fetch->next = fetch->count = fetch->done = 0;
    fetch->writing = false;
}

/* `runs` stretches of `length` floats, `stride` floats apart. */
static inline void fetch_floats(Fetch *fetch, const float *start, ptrdiff_t length, int runs,
                                ptrdiff_t stride) {
    if (stride == length)
        length *= runs, runs = 1;
    ptrdiff_t bytes = 4 * length + (ptrdiff_t)((uintptr_t)start % CACHE_LINE);
    if (fetch->count < MOST_AREAS && length > 0 && runs > 0)
        fetch->areas[fetch->count++] =
            (Area){(const char *)start, 4 * stride, runs, (int)DIVIDE_UP(bytes, CACHE_LINE), fetch->writing};
}

/* The rows (i, j) to (i + down - 1, j + across - 1) of a tensor, as far as they exist. */
static inline void fetch_rows(Fetch *fetch, const Tensor *t, int i, int j, int down, int across) {
    if (i >= t->shape[0] || (t->stride[0] <= 0 && t->shape[0] > 1) || t->stride[1] <= 0)
        return;
    const float *start = tensor_row(t, i, j);
    down = MIN(down, t->shape[0] - i);
    if (!tensor_runs_along(*t, 2))
        fetch_floats(fetch, start, across, t->shape[2], t->stride[2]);
    else if (down == 1)
        fetch_floats(fetch, start, t->shape[2], across, t->stride[1]);
    else
        fetch_floats(fetch, start, across * t->stride[1], down, t->stride[0]);
}

/* Up to `count` rows of the matrix t[n], from row `first`. The matrix runs along one of its axes. */
static inline void fetch_matrix(Fetch *fetch, const Tensor *t, int n, int first, int count) {
    count = MIN(count, t->shape[1] - first);
    if (n >= t->shape[0] || count <= 0)
        return;
    if (tensor_runs_along(*t, 2))
        fetch_floats(fetch, tensor_row(t, n, first), t->shape[2], count, t->stride[1]);
    else
        fetch_floats(fetch, tensor_row(t, n, first), count, t->shape[2], t->stride[2]);
}

static inline void fetch_result(Fetch *fetch, const Tensor *t, int n, int first, int count) {
    fetch->writing = true;
    fetch_matrix(fetch, t, n, first, count);
    fetch->writing = false;
}

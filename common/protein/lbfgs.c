#include "protein/lbfgs.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protein/wide.h"

enum { MEMORY = 8, MOST_TRIES = 3, STEPS_TO_RECOVER = 8 };

static const float ENOUGH_DECREASE = 1e-4f;

/* The latest steps and what each did to the gradient, in a ring. Vectors are padded with zeros to `size`. */
typedef struct {
    int size, count, newest;
    float *steps, *changes, curvatures[MEMORY];
} History;

WIDE_FUNCTION static float dot(const float *a, const float *b, int size) {
    float sums[WIDE] = {};
    for (int first = 0; first < size; first += WIDE)
#pragma omp simd
        for (int k = 0; k < WIDE; k++)
            sums[k] += a[first + k] * b[first + k];
    return wide_total(sums);
}

/* out = a + factor * b */
WIDE_FUNCTION static void along(float *out, const float *a, const float *b, float factor, int size) {
#pragma omp simd
    for (int k = 0; k < size; k++)
        out[k] = a[k] + factor * b[k];
}

/* The inverse Hessian times the gradient: the way up. */
static void uphill(const History *h, const float *gradient, float *out) {
    int n = h->size;
    float shares[MEMORY];
    memcpy(out, gradient, n * sizeof *out);
    for (int age = 0; age < h->count; age++) {
        int k = (h->newest - age + MEMORY) % MEMORY;
        shares[k] = dot(h->steps + k * n, out, n) / h->curvatures[k];
        along(out, out, h->changes + k * n, -shares[k], n);
    }
    const float *change = h->changes + h->newest * n;
    if (h->count)
        along(out, out, out, h->curvatures[h->newest] / dot(change, change, n) - 1, n);
    for (int age = h->count - 1; age >= 0; age--) {
        int k = (h->newest - age + MEMORY) % MEMORY;
        along(out, out, h->steps + k * n, shares[k] - dot(h->changes + k * n, out, n) / h->curvatures[k], n);
    }
}

typedef struct {
    float *x, *gradient;
    double value;
} Point;

/* A step over ground that curves downwards teaches nothing. */
static void remember(History *h, const Point *from, const Point *to) {
    int n = h->size, k = (h->newest + 1) % MEMORY;
    along(h->steps + k * n, to->x, from->x, -1, n);
    along(h->changes + k * n, to->gradient, from->gradient, -1, n);
    h->curvatures[k] = dot(h->steps + k * n, h->changes + k * n, n);
    bool useful = h->curvatures[k] > 1e-10f;
    h->count = useful ? MIN(h->count + 1, MEMORY) : MIN(h->count, MEMORY - 1);
    h->newest = useful ? k : h->newest;
}

static float first_length(const Objective *o, const float *direction) {
    float excess = 1;
#pragma omp simd reduction(max : excess)
    for (int k = 0; k < o->count; k++)
        excess = MAX(excess, fabsf(direction[k]) / o->longest_steps[k]);
    return 1 / excess;
}

/* Backs off along a parabola until the value falls enough. */
static bool search(const Objective *o, int size, const Point *from, const float *up, Point *to,
                   int *evaluations) {
    float slope = dot(from->gradient, up, size), length = first_length(o, up);
    for (int tries = 0; slope > 0 && tries < MOST_TRIES && *evaluations > 0; tries++) {
        along(to->x, from->x, up, -length, size);
        to->value = o->evaluate(o->context, to->x, to->gradient);
        --*evaluations;
        float rise = (float)(to->value - from->value), expected = length * slope;
        if (rise <= -ENOUGH_DECREASE * expected)
            return true;
        length *= fminf(fmaxf(expected / (2 * (rise + expected)), 0.1f), 0.5f);
    }
    return false;
}

double lbfgs_minimise(const Objective *o, float *x, int evaluations) {
    int n = ROUND_UP(o->count, WIDE);
    float *block = NEW(float, (2 * MEMORY + 5) * n), *up = block + 4 * n;
    Point here = {block, .gradient = block + n}, next = {block + 2 * n, .gradient = block + 3 * n};
    History history = {n, .steps = block + 5 * n, .changes = block + (5 + MEMORY) * n};
    memcpy(here.x, x, o->count * sizeof *x);
    here.value = o->evaluate(o->context, here.x, here.gradient);
    evaluations--;
    while (evaluations > 0 &&
           dot(here.gradient, here.gradient, n) > o->tolerance * o->tolerance * (float)o->count) {
        uphill(&history, here.gradient, up);
        if (search(o, n, &here, up, &next, &evaluations)) {
            remember(&history, &here, &next);
            Point left = here;
            here = next, next = left;
        } else if (history.count) {
            history.count = 0;
        } else if (evaluations > STEPS_TO_RECOVER) { /* on the edge of a cliff: step over it */
            along(here.x, here.x, up, -first_length(o, up), n);
            here.value = o->evaluate(o->context, here.x, here.gradient);
            evaluations--;
        } else {
            break;
        }
    }
    memcpy(x, here.x, o->count * sizeof *x);
    free(block);
    return here.value;
}

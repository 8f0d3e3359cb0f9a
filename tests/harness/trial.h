/* The harness runs each case on two back ends, from the same seeded inputs, and compares the results. */
#pragma once

#include "tensor/ops.h"
#include "tensor/parameters.h"

typedef struct {
    Context *c;
    int length;        /* a chain's, from which a case takes its sizes */
    double time_limit; /* seconds to spend on repeats; 0 to run once */

    Record weights;
    Parameters parameters;
    uint64_t draws;
    Record results;
    Scope scope;
    int repeats;
    double began, lap, seconds; /* `seconds` is the best lap */
    double multiplications;     /* set by a case that is a product */
} Trial;

/* How far a back end at mixed precision may be from the plain one, as relative RMS. */
typedef enum { EXACT, ROUNDED, BYTES } Rounding;

typedef struct {
    const char *name;
    void (*run)(Trial *t);
    Rounding rounding;
} Case;

extern const Case GENERAL_CASES[], PRODUCT_CASES[], PROTEIN_CASES[]; /* each ends with a NULL name */

/* Runs a case, after its rehearsal. The trial holds the results until it is destroyed. */
bool trial_run(Trial *t, const Case *which, Error *error);
void trial_destroy(Trial *t);

/* Inputs. */
float trial_uniform(Trial *t);
Tensor trial_normal(Trial *t, int rows, int columns, int channels);
Tensor trial_planar(Trial *t, int rows, int columns, int channels);
Tensor trial_integers(Trial *t, Type type, int rows, int columns, int channels, int least, int most);
Norm trial_norm(Trial *t, int channels);
Linear trial_linear(Trial *t, int outputs, int inputs, int height, int width);
Linear trial_mapped_linear(Trial *t, int outputs, int inputs); /* as bytes, if the back end reads them */

/* The statement after TIMED is what the case is about. It gives its results to trial_result. */
#define TIMED(t) while (trial_lap(t))
bool trial_lap(Trial *t);
void trial_result(Trial *t, Tensor result);

/* The harness runs each case on two back ends, from the same seeded inputs, and compares the results. */
#pragma once

#include "tensor/ops.h"
#include "tensor/parameters.h"

/* In the last two, a trial's results are the gradients of its variables, for a random sum of what it computes.
 */
typedef enum { VALUES, INPUT_GRADIENTS, ALL_GRADIENTS } Mode;

typedef struct {
    Context *c;
    int length;        /* a chain's, from which a case takes its sizes */
    double time_limit; /* seconds to spend on repeats; 0 to run once */

    Mode mode;
    int nudged; /* the variable that is moved by `nudge` along its trial_direction */
    float nudge;

    Variables variables;
    double objective;
    Record weights;
    Parameters parameters;
    uint64_t draws;
    Record results;
    Scope scope;
    int repeats;
    double began, lap, seconds; /* `seconds` is the best lap */
    double multiplications;     /* set by a case that is a product */
} Trial;

/* How far a back end at mixed precision may be from the plain one, as relative RMS. The last is for bytes in
 * Winograd's form, which are about 3% off on white noise. */
typedef enum { EXACT, ROUNDED, BYTES, SEVEN_BITS, TRANSFORMED_BYTES } Rounding;

typedef struct {
    const char *name;
    void (*run)(Trial *t);
    Rounding rounding;
    enum { NO_GRADIENT, SMOOTH } gradient;
} Case;

extern const Case GENERAL_CASES[], PRODUCT_CASES[], PROTEIN_CASES[],
    TRAINING_CASES[]; /* each ends with a nullptr name */

/* Runs a case, after its rehearsal. The trial holds the results until it is destroyed. */
bool trial_run(Trial *t, const Case *which, Error *error);
void trial_destroy(Trial *t);

/* For a trial that holds gradients. Prints each failure, and gives their number. */
int gradients_check(const Trial *t, const Case *which);
float trial_direction(int variable, size_t place);

/* Inputs. */
float trial_uniform(Trial *t);
Tensor trial_normal(Trial *t, int rows, int columns, int channels);
Tensor trial_constant(Trial *t, int rows, int columns, int channels); /* normal too, but never a variable */
Tensor trial_planar(Trial *t, int rows, int columns, int channels);
Tensor trial_integers(Trial *t, Type type, int rows, int columns, int channels, int least, int most);
Norm trial_norm(Trial *t, int channels);
Linear trial_linear(Trial *t, int outputs, int inputs, int height, int width);
Linear trial_symmetric_window(Trial *t, int outputs, int inputs);
Linear trial_coarse_linear(Trial *t, int outputs, int inputs, int side);
/* As bytes, if the back end reads them. `row`, if given, is every output's weights. */
Linear trial_mapped_linear(Trial *t, int outputs, int inputs, const float *row);

/* The statement after TIMED is what the case is about. It gives its results to trial_result. */
#define TIMED(t) while (trial_lap(t))
bool trial_lap(Trial *t);
void trial_result(Trial *t, Tensor result);
void trial_loss(Trial *t, Tensor total); /* a result that has started its own gradient */

/* Checks a case's gradients against finite differences. */
#include <math.h>
#include <stdio.h>

#include "trial.h"

static const float NUDGE = 2e-3f;
static const double TOLERANCE = 1e-2; /* of the gradient's length, which a random direction's slope is about */

static double objective_at(const Trial *like, const Case *which, int variable, float nudge) {
    Error error;
    Trial t = {like->c, like->length, .mode = like->mode, .nudged = variable, .nudge = nudge};
    double objective = trial_run(&t, which, &error) ? t.objective : NAN;
    trial_destroy(&t);
    return objective;
}

int gradients_check(const Trial *t, const Case *which) {
    int failures = 0;
    double longest = 0;
    for (int k = 0; k < t->results.count; k++) {
        const Array *gradient = &t->results.arrays[k];
        double slope = 0, squares = 0;
        for (size_t n = 0; n < array_count(gradient); n++) {
            slope += array_value(gradient, n) * trial_direction(k, n);
            squares += pow(array_value(gradient, n), 2);
        }
        double measured = (objective_at(t, which, k, NUDGE) - objective_at(t, which, k, -NUDGE)) / (2 * NUDGE);
        if (!(fabs(measured - slope) <= TOLERANCE * sqrt(squares) + 1e-3))
            failures += !!printf("FAILED: %s, input %d: its gradient gives a slope of %g, and differences %g\n",
                                 which->name, k, slope, measured);
        longest = fmax(longest, squares);
    }
    return failures + (longest == 0 && printf("FAILED: %s has no gradient\n", which->name));
}

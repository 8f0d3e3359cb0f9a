/* Limited-memory BFGS (Nocedal, 1980), in single precision and on a fixed budget. */
#pragma once

typedef struct {
    int count; /* of variables, scaled so that the curvature along each is about 1 */
    double (*evaluate)(void *context, const float *x, float *gradient);
    void *context;
    const float *longest_steps; /* the most that one step may change each */
    float tolerance;            /* it stops when the gradient's root mean square is less */
} Objective;

/* Moves x downhill with at most that many evaluations, and gives its value there. */
double lbfgs_minimise(const Objective *objective, float *x, int evaluations);

/* Gradients, by recording the operations and then going through them backwards.
 *
 * A block of memory whose values depend on a variable has a shadow of the same size, so the gradient of any
 * view is the same view of the shadow. While the tape records, nothing is released and no tensor is
 * overwritten. */
#pragma once

#include "tensor/context.h"

enum { STEP_OUTPUTS = 2 };

/* Adds to the gradients of an operation's inputs, given those of its outputs. */
typedef void Backward(Context *c, const void *saved, const Tensor *gradients);

typedef struct {
    Backward *backward;
    const void *saved; /* the tape takes a copy */
    size_t size;
    Tensor outputs[STEP_OUTPUTS];
    bool borrowed; /* the output is in memory that the operation did not make */
} Step;

/* Starts to record what depends on `count` floats at `values`, whose gradients add up at `gradients`. */
void tape_begin(Context *c, const float *values, float *gradients, size_t count);

/* Ends the recording, and carries the gradients that tape_add has started back to the variables. */
void tape_backward(Context *c);

/* What is computed between these two counts as constant. Either may be called without a tape. */
bool tape_pause(Context *c);
void tape_resume(Context *c, bool recording);

/* For the operations. */

bool tape_follows(const Context *c, Tensor x); /* whether x depends on a variable */
bool tape_needs(const Context *c, const Tensor *inputs, int count);
#define NEEDS_GRADIENT(c, ...) tape_needs(c, (Tensor[]){__VA_ARGS__}, COUNT(((Tensor[]){__VA_ARGS__})))

void tape_record(Context *c, Step step);
#define RECORD(c, backward, saved, ...)                                                                        \
    tape_record(c, (Step){backward, &(saved), sizeof(saved), .outputs = {__VA_ARGS__}})

/* Adds scale * delta to the gradient of x, if it has one. x may be stretched, or a table by offset. */
void tape_add(Context *c, Tensor x, Tensor delta, float scale);

/* The gradient so far of a tensor that the tape follows, to add to in place. */
Tensor tape_gradient(Context *c, Tensor x);

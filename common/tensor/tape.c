#include "tensor/tape.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "tensor/ops.h"

typedef struct {
    Span values;
    char *gradient; /* nullptr until something is added to it */
    int64_t count;  /* of the tensor that is the whole block, or 0 */
} Shadow;

typedef struct {
    Step step;
    int shadows_before;
} Entry;

typedef struct Tape {
    Shadow *shadows; /* the variables' first */
    int shadow_count;
    Entry *entries;
    int entry_count;
} Tape;

static Shadow *shadow_of(const Context *c, Tensor x) {
    for (int k = c->tape && x.data ? c->tape->shadow_count - 1 : -1; k >= 0; k--) {
        Shadow *shadow = &c->tape->shadows[k];
        if ((uintptr_t)x.data - (uintptr_t)shadow->values.start < shadow->values.size)
            return shadow;
    }
    return nullptr;
}

void tape_begin(Context *c, const float *values, float *gradients, size_t count) {
    Tape *tape = c->tape = NEW(Tape, 1);
    *APPEND(tape->shadows, tape->shadow_count) =
        (Shadow){{(char *)values, count * sizeof *values}, .gradient = (char *)gradients};
    c->recording = true;
}

bool tape_pause(Context *c) {
    bool recording = c->recording;
    c->recording = false;
    return recording;
}

void tape_resume(Context *c, bool recording) {
    c->recording = recording;
}

bool tape_follows(const Context *c, Tensor x) {
    return shadow_of(c, x);
}

bool tape_needs(const Context *c, const Tensor *inputs, int count) {
    for (int k = 0; c->recording && !c->failed && k < count; k++)
        if (shadow_of(c, inputs[k]))
            return true;
    return false;
}

void tape_record(Context *c, Step step) {
    Tape *tape = c->tape;
    step.saved = memcpy(NEW(char, step.size), step.saved, step.size);
    *APPEND(tape->entries, tape->entry_count) = (Entry){step, tape->shadow_count};
    for (const Tensor *out = step.outputs; out < step.outputs + STEP_OUTPUTS; out++)
        if (out->data && !shadow_of(c, *out))
            *APPEND(tape->shadows, tape->shadow_count) =
                (Shadow){context_span(c, out->data), .count = step.borrowed ? 0 : tensor_count(*out)};
}

/* If `overwritten` is given, the caller is ready to set every element of x in place of adding to it. */
static Tensor shadow_view(Context *c, Tensor x, bool *overwritten) {
    Shadow *shadow = shadow_of(c, x);
    if (!shadow->gradient) {
        shadow->gradient = context_take_lasting(c, shadow->values.size);
        if (overwritten && tensor_count(x) == shadow->count)
            *overwritten = true;
        else
            op_clear(c, (float *)shadow->gradient, shadow->values.size / sizeof(float));
    }
    x.data = shadow->gradient ? shadow->gradient + ((char *)x.data - shadow->values.start) : nullptr;
    return x;
}

Tensor tape_gradient(Context *c, Tensor x) {
    return shadow_view(c, x, nullptr);
}

static bool repeats_along(Tensor x, int axis) {
    return x.shape[axis] > 1 && x.stride[axis] == 0;
}

/* Sums delta wherever x shows one element many times, and leaves x showing each once. */
static Tensor without_repeats(Context *c, Tensor *x, Tensor delta) {
    for (int axis = AXES - 1; axis >= 0; axis--)
        if (repeats_along(*x, axis)) {
            delta = op_sums_along(c, delta, axis);
            x->shape[axis] = 1;
        }
    if (x->shape[0] > 1 && x->stride[0] < 0) {
        delta = op_offset_sums(c, delta);
        *x = view_slice(*x, 0, x->shape[0] - 1, 1);
        x->shape[1] = delta.shape[1];
    }
    return delta;
}

/* The axis that is best put last for writing x. */
static int running_axis(Tensor x) {
    int best = AXES - 1;
    for (int axis = 0; axis < AXES; axis++)
        best = x.shape[axis] == 1 ? axis : best;
    for (int axis = 0; axis < AXES; axis++)
        best = x.shape[axis] > 1 && x.stride[axis] == 1 ? axis : best;
    return best;
}

void tape_add(Context *c, Tensor x, Tensor delta, float scale) {
    if (!tape_follows(c, x) || c->failed)
        return;
    bool recording = tape_pause(c), overwritten = false;
    Scope scope = context_scope(c);
    x = view_stretched(x, delta.shape);
    if (context_require(c, op_is_real(x), "gradient")) {
        delta = without_repeats(c, &x, delta);
        int last = running_axis(x), first = last == 0, second = last == 2 ? 1 : 2;
        Tensor into = view_permuted(shadow_view(c, x, &overwritten), first, second, last);
        op_blend(c, &(Blend){.terms = {{view_permuted(delta, first, second, last), scale}},
                             .residual = overwritten ? (Tensor){} : into,
                             .into = into});
    }
    context_keep(c, scope, nullptr, 0);
    tape_resume(c, recording);
}

static void step_back(Context *c, const Step *step) {
    bool reached = false;
    for (int k = 0; k < STEP_OUTPUTS; k++)
        reached = reached || (step->outputs[k].data && shadow_of(c, step->outputs[k])->gradient);
    if (!reached)
        return;
    Scope scope = context_scope(c);
    Tensor gradients[STEP_OUTPUTS] = {};
    for (int k = 0; k < STEP_OUTPUTS && step->outputs[k].data; k++)
        gradients[k] = tape_gradient(c, step->outputs[k]);
    step->backward(c, step->saved, gradients);
    context_keep(c, scope, nullptr, 0);
}

void tape_backward(Context *c) {
    Tape *tape = c->tape;
    c->recording = false;
    while (tape->entry_count) {
        Entry entry = tape->entries[--tape->entry_count];
        if (!c->failed)
            step_back(c, &entry.step);
        free((void *)entry.step.saved);
        while (tape->shadow_count > entry.shadows_before)
            context_give_back(c, tape->shadows[--tape->shadow_count].gradient);
    }
    free(tape->entries);
    free(tape->shadows);
    free(tape);
    c->tape = nullptr;
}

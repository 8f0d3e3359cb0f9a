/* Where operations run and their results live.
 *
 * A failure sticks: after one, operations do nothing, and the caller checks once at the end. Work is rehearsed
 * first. A rehearsal checks every shape and takes memory by the same steps, but computes nothing, and so gives
 * the exact need before any is spent. Nothing that a network does may therefore depend on a tensor's values. */
#pragma once

#include "base/arena.h"
#include "formats/record.h"
#include "tensor/backend.h"
#include "tensor/view.h"

typedef struct {
    Backend *backend;
    Arena arena;
    char *memory;
    size_t capacity;
    bool rehearsing, failed;
    Error error;
    struct Tape *tape; /* in training; see tape.h */
    bool recording;
} Context;

Context context_create(Backend *backend);
void context_destroy(Context *c); /* leaves the back end */

/* context_rehearse(c), the work, context_reserve(c), the same work, context_check(c). The first two each forget
 * all tensors. Reserving fails if the rehearsal did, or with the need in its message if memory is short. */
void context_rehearse(Context *c);
bool context_reserve(Context *c, Error *error);
bool context_check(const Context *c, Error *error);

bool context_is_live(const Context *c); /* neither rehearsing nor failed */

PRINTF(2)
void context_fail(Context *c, const char *format, ...); /* the first failure is the one that is kept */

/* For the operations: fails the context unless the condition holds, and gives whether all is well. */
bool context_require(Context *c, bool condition, const char *operation);
void context_run(Context *c, Operation operation, const void *items, int rows, int columns);

/* New tensors hold anything. A planar one has each channel as a contiguous matrix. */
Tensor context_new(Context *c, Type type, int rows, int columns, int channels);
Tensor context_new_planar(Context *c, int rows, int columns, int channels);
Tensor context_upload(Context *c, Tensor host);

/* Bytes stay bytes and all else becomes floats. Missing axes are put in front, and extra ones join the last.
 * The tensor may be the array's own memory. */
Tensor context_from_array(Context *c, const Array *array);

/* Gives the record a contiguous tensor, under the name and shape of `array`. It may get the tensor's own
 * memory. */
void context_to_record(Context *c, Tensor t, Array array, Record *record);

/* A scope marks a moment. KEEP(c, scope, a, b) releases every tensor made since, except those named. */
typedef uint64_t Scope;
Scope context_scope(const Context *c);
void context_keep(Context *c, Scope scope, const Tensor *kept, int count);
#define KEEP(c, scope, ...) context_keep(c, scope, (Tensor[]){__VA_ARGS__}, COUNT(((Tensor[]){__VA_ARGS__})))

/* For the tape: the block that a tensor lies in, and memory that no scope releases. */
typedef struct {
    char *start;
    size_t size;
} Span;

Span context_span(Context *c, const void *data);
void *context_take_lasting(Context *c, size_t bytes);
void context_give_back(Context *c, const void *lasting); /* or nullptr */

/* KEEP for one result, which it returns. */
Tensor context_result(Context *c, Scope scope, Tensor result);

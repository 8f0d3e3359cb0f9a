/* Puts a network's weights on a device, by their names in a record. Sizes come from the arrays' shapes. A
 * failure sticks, so a network loads everything and the caller checks once. */
#pragma once

#include "tensor/variables.h"

typedef struct {
    char *block;
    size_t size, used;
} Slab;

typedef struct {
    Backend *backend;
    const Record *record; /* read while loading, and for as long as a mapped layer is used */
    char prefix[128];
    Slab *slabs;
    int slab_count;
    bool failed;
    Error error;

    /* For training; set the first three before loading. An array is read from the variable of its name:
     * `owner`'s, or else no one's. */
    bool differentiable; /* gradients will pass through the layers */
    const Variables *variables;
    const char *owner;
    Linear **kept; /* the transposed layers, and a copy of each layer that is a variable */
    int kept_count;
} Parameters;

Parameters parameters_create(Backend *backend, const Record *record);
void parameters_destroy(Parameters *p); /* ends all that it loaded */
bool parameters_check(const Parameters *p, Error *error);
PRINTF(2) void parameters_fail(Parameters *p, const char *format, ...);

/* Packs the layers that are variables: before their first use, and whenever they have changed. */
void parameters_refresh(Context *c, const Parameters *p);

/* The names given from here on follow this prefix, such as "generator.unet.down.0.1.". */
PRINTF(2) void parameters_enter(Parameters *p, const char *format, ...);

bool parameters_has(const Parameters *p, const char *name); /* NAME.weight */

/* How many of `before`0`after`, `before`1`after`, ... the record has, at most `most`. */
int parameters_count(Parameters *p, const char *before, const char *after, int most);

/* A size that no shape shows, from the metadata. */
int parameters_setting(Parameters *p, const char *key, int otherwise, int most);

/* These read NAME.weight and, where it exists, NAME.bias. */
Tensor parameters_table(Parameters *p, const char *name);            /* [1, rows, columns] */
Tensor parameters_table_transposed(Parameters *p, const char *name); /* a layer on one-hot inputs, as a table */
Norm parameters_norm(Parameters *p, const char *name);
Linear parameters_linear(Parameters *p, const char *name);
Linear parameters_coarse_linear(Parameters *p, const char *name); /* where no gradient passes, bytes suffice */
Linear parameters_linear_part(Parameters *p, const char *name, int first_output, int outputs);
Linear parameters_symmetric_window(Parameters *p, const char *name); /* the mean with its transpose */
Linear parameters_flat_linear(Parameters *p, const char *name);      /* a whole window is its one input row */

/* A layer that stays in its file: NAME.weight, or if there is none NAME.bytes, NAME.scales and NAME.sums. */
Linear parameters_mapped_linear(Parameters *p, const char *name);

/* NAME`suffix` itself; nullptr, and a failure, if it is missing. */
const Array *parameters_array(Parameters *p, const char *name, const char *suffix);
Tensor parameters_vector(Parameters *p, const char *name, const char *suffix); /* [1, 1, count] */

/* "name.3", which lasts as long as the enclosing block. */
enum { NUMBERED_NAME = 64 };
#define NUMBERED(name, number) parameters_numbered((char[NUMBERED_NAME]){}, name, number)
const char *parameters_numbered(char text[NUMBERED_NAME], const char *name, int number);

/* Between parameters.c and parameters_pack.c. The first gives nullptr, and a failure, when there is no room. */
void *parameters_allocate(Parameters *p, size_t bytes);
Linear parameters_pack(Parameters *p, Linear layer);

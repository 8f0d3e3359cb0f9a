/* The weights that training changes, as floats in one block of a device's memory, and their gradients in
 * another of the same layout. A convolution's inputs come last there: [outputs, taps, inputs]. */
#pragma once

#include "tensor/context.h"

typedef struct Variables {
    Backend *backend;
    Record arrays; /* their names and shapes, in the block's order; `data` is the place of each in `values` */
    float *values, *gradients;
    size_t count;
} Variables;

/* One for each array of `initial`. */
bool variables_create(Variables *v, Backend *backend, const Record *initial, Error *error);
void variables_destroy(Variables *v);

/* A further block, such as an optimiser needs. It holds anything; nullptr when there is no room. */
float *variables_new_block(const Variables *v, Error *error);
void variables_release_block(const Variables *v, float *block);

/* A variable's part of a block: [1, outputs, depth], or [1, 1, count] for a vector. */
Tensor variables_part(const Variables *v, const Array *variable, float *block);
Tensor variables_find(const Variables *v, const char *name); /* its values, or none */

/* Sets a variable's part of a block from an array of its shape, or for nullptr to zero. */
void variables_upload(const Variables *v, const Array *variable, float *block, const Array *from);

/* Adds a variable's part of a block to a record, as floats in PyTorch's order. */
bool variables_download(const Variables *v, const Array *variable, float *block, const char *name,
                        Record *record, Error *error);

/* Packs a layer's `weights` anew, for it and for its transpose. */
void variables_pack(Context *c, const Linear *layer);

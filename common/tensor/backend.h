/* The table of functions that a device provides. Both the C and the CUDA compiler read this file.
 *
 * Operands reach these functions with their shapes checked and their size-1 axes stretched. Work may still be
 * running when one returns; `download` waits for it. */
#pragma once

#include "base/error.h"
#include "tensor/layers.h"
#include "tensor/operations.h"

typedef enum {
    PRECISION_MIXED, /* products take rounded operands, as suits the device; all else is single precision */
    PRECISION_F32,
} Precision;

#define PRECISION_NAMES "mixed|f32"

typedef struct Backend Backend;

struct Backend {
    const char *name;
    Precision precision;
    bool on_host;     /* its memory is the process's own */
    bool reads_bytes; /* it wants a ByteMatrix for a mapped layer */
    bool failed;      /* a function below could not do its work, and `error` says why */
    Error error;

    void (*destroy)(Backend *backend);

    /* For a GPU. A twin works beside it, with the weights that it has packed by now. A thread enters a back end
     * that another made before it uses it. */
    Backend *(*twin)(Backend *backend, Error *error);
    void (*enter)(Backend *backend);

    size_t (*free_memory)(Backend *backend);
    void *(*allocate)(Backend *backend, size_t bytes); /* nullptr when there is no room, which is no failure */
    void (*release)(Backend *backend, void *block, size_t bytes);
    void (*upload)(Backend *backend, void *to, const void *from, size_t bytes);
    void (*download)(Backend *backend, void *to, const void *from, size_t bytes);

    /* The caller provides `packed`, of this size, and then has it filled. */
    size_t (*packed_size)(Backend *backend, const Linear *layer);
    void (*pack)(Backend *backend, const Linear *layer);

    /* Computes the items (i, j) for i < rows and j < columns. */
    void (*run[OPERATION_COUNT])(Backend *backend, const void *items, int rows, int columns);

    /* Each operand runs along one of its last two axes, and `out` along its last. */
    void (*matmul)(Backend *backend, const Matmul *matmul);

    /* A layer without its bias. Both tensors' rows merge, and each runs along its channels or is planar; with
     * a window, `in` runs along its channels. A back end that fuses every `dense` needs none. */
    void (*product)(Backend *backend, const Linear *layer, Tensor in, int images, Tensor out);

    /* Fused forms. Where one is nullptr, its operation is composed of the others. */
    void (*dense)(Backend *backend, const Dense *dense, Tensor out);
    void (*attention)(Backend *backend, const Attention *attention);
    void (*correlate)(Backend *backend, const Correlation *correlation);

    /* Where one is not nullptr, it says which operations the fused form is for. */
    bool (*fuses_dense)(Backend *backend, const Dense *dense);
    bool (*fuses_attention)(Backend *backend, const Attention *attention);
};

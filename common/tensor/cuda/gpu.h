/* The CUDA back end. It is a shared library of its own, which device.c loads only where there is a GPU. Each
 * back end's work goes in order through one stream, and uses no atomics, so runs repeat to the byte. */
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "tensor/backend.h"

constexpr int STAGING_BYTES =
    64 << 20;                    /* a layer's inputs are staged for cuBLAS, as many rows at a time as fit */
constexpr int FRAGMENT = 16;     /* the side of the tensor cores' matrices */
constexpr int SHELF_PADDING = 8; /* halves after a row in shared memory, which put the next in other banks */

typedef struct {
    Backend table;
    cudaStream_t stream;
    cublasHandle_t blas;
    char *staging;
    int number;
    int processors, shared_bytes; /* the second is the most that a block may have */
    bool fuses;                   /* with our own kernels on tensor cores */
    bool launches_early;          /* see launch.h */
} Gpu;

/* Whether its channels can be moved four at a time. */
static inline bool gpu_runs_in_fours(Tensor t) {
    return (uintptr_t)t.data % (4 * sizeof(float)) == 0 && t.stride[2] == 1 &&
           (t.stride[0] | t.stride[1] | t.shape[2]) % 4 == 0;
}

/* backend.c: each notes the first failure in the table, and gives whether all is still well. */
bool gpu_check(Gpu *gpu, cudaError_t status, const char *what);
bool gpu_check_blas(Gpu *gpu, cublasStatus_t status, const char *what);

/* kernels.cu */

/* Rows `first` on of `in`, in the order of its pixels, as rows of `out`: each holds its window's pixels one
 * after another, with zeros beyond the edge. */
typedef struct {
    void *out;
    bool half; /* else floats */
    Tensor in;
    int images, first, height, width;
} StageItems;

void gpu_stage(Gpu *gpu, const StageItems *items, int rows);

/* Outputs of a ByteMatrix on the GPU, as rows of halves. */
typedef struct {
    void *out;
    ByteMatrix in;
    int inputs;
} RestoreItems;

void gpu_restore(Gpu *gpu, const RestoreItems *items, int outputs);
void gpu_install_kernels(Backend *table);

void gpu_install_products(Backend *table);  /* products.c */
void gpu_install_attention(Backend *table); /* attention.cu */

#ifdef __cplusplus
}
#endif

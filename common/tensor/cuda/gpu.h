/* The CUDA back end. It is a shared library of its own, which device.c loads only where there is a GPU. All its
 * work goes in order through one stream, and uses no atomics, so runs repeat to the byte. */
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "tensor/backend.h"

/* A layer's inputs are staged here, as many rows at a time as fit. */
enum { STAGING_BYTES = 64 << 20 };

typedef struct {
    Backend table;
    cudaStream_t stream;
    cublasHandle_t blas;
    char *staging;
} Gpu;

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
void gpu_install_kernels(Backend *table);

/* products.c */
void gpu_install_products(Backend *table);

#ifdef __cplusplus
}
#endif

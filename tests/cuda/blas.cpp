/* A stand-in for cuBLAS that does what its manual says and refuses what the manual forbids. Matrices are stored
 * by columns; TF32 keeps 10 bits of each operand's mantissa. */
#include "emulator.h"

#include <cublas_v2.h>
#include <cuda_fp16.h>

#include <cstring>
#include <vector>

namespace {

struct Matrix {
    const void *data;
    cudaDataType type;
    int rows, columns; /* as stored */
    int leading;
    long long stride;

    size_t element() const {
        return type == CUDA_R_16F ? 2 : 4;
    }

    bool is_valid(int batch) const {
        size_t span = (size_t)(batch - 1) * stride + (size_t)(columns - 1) * leading + rows;
        return rows > 0 && columns > 0 && leading >= rows && stride >= 0 && (uintptr_t)data % element() == 0 &&
               emulator_on_gpu(data, span * element());
    }

    /* Matrix n of the batch: column after column, or row after row. */
    std::vector<float> read(int n, bool by_rows, bool tf32) const {
        std::vector<float> values((size_t)rows * columns);
        for (size_t column = 0; column < (size_t)columns; column++)
            for (size_t row = 0; row < (size_t)rows; row++) {
                size_t at = n * stride + column * leading + row;
                float x =
                    type == CUDA_R_16F ? __half2float(((const __half *)data)[at]) : ((const float *)data)[at];
                values[by_rows ? row * columns + column : column * rows + row] = tf32 ? to_tf32(x) : x;
            }
        return values;
    }

    static float to_tf32(float x) {
        uint32_t bits;
        memcpy(&bits, &x, sizeof bits);
        bits = x == x ? (bits + 0x1000) & ~0x1fffu : bits;
        memcpy(&x, &bits, sizeof bits);
        return x;
    }
};

float dot(const float *a, const float *b, int count) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int k = 0; k < count; k++)
        sum += a[k] * b[k];
    return sum;
}

int the_handle;
bool has_stream;

} // namespace

extern "C" {

const char *cublasGetStatusString(cublasStatus_t status) {
    return status == CUBLAS_STATUS_SUCCESS ? "success" : "an emulated error of cuBLAS";
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    *handle = (cublasHandle_t)&the_handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    return handle == (cublasHandle_t)&the_handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t stream) {
    has_stream = emulator_is_stream(stream);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t, void *workspace, size_t bytes) {
    return has_stream && (uintptr_t)workspace % 256 == 0 && emulator_on_gpu(workspace, bytes)
               ? CUBLAS_STATUS_SUCCESS
               : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t, cublasOperation_t transa, cublasOperation_t transb,
                                          int m, int n, int k, const void *alpha, const void *A,
                                          cudaDataType Atype, int lda, long long strideA, const void *B,
                                          cudaDataType Btype, int ldb, long long strideB, const void *beta,
                                          void *C, cudaDataType Ctype, int ldc, long long strideC,
                                          int batchCount, cublasComputeType_t computeType, cublasGemmAlgo_t) {
    bool a_plain = transa == CUBLAS_OP_N, b_plain = transb == CUBLAS_OP_N,
         tf32 = computeType == CUBLAS_COMPUTE_32F_FAST_TF32;
    Matrix a = {A, Atype, a_plain ? m : k, a_plain ? k : m, lda, strideA};
    Matrix b = {B, Btype, b_plain ? k : n, b_plain ? n : k, ldb, strideB}, c = {C, Ctype, m, n, ldc, strideC};
    if (Atype != Btype || Ctype != CUDA_R_32F ||
        !(tf32 ? Atype == CUDA_R_32F : computeType == CUBLAS_COMPUTE_32F))
        return CUBLAS_STATUS_NOT_SUPPORTED;
    if (batchCount < 1 || !a.is_valid(batchCount) || !b.is_valid(batchCount) || !c.is_valid(batchCount) ||
        (batchCount > 1 && !strideC) || !has_stream)
        return CUBLAS_STATUS_INVALID_VALUE;
    if (emulator_fails_now())
        return CUBLAS_STATUS_EXECUTION_FAILED;
    float scale = *(const float *)alpha, keep = *(const float *)beta; /* on the host, which is the default */
    Access access;
    for (int item = 0; item < batchCount; item++) {
        std::vector<float> rows = a.read(item, a_plain, tf32), columns = b.read(item, !b_plain, tf32);
        for (size_t j = 0; j < (size_t)n; j++)
            for (size_t i = 0; i < (size_t)m; i++) {
                float *out = (float *)C + item * strideC + j * ldc + i;
                *out = scale * dot(&rows[i * k], &columns[j * k], k) + (keep == 0 ? 0 : keep * *out);
            }
    }
    return CUBLAS_STATUS_SUCCESS;
}
}

/* The CUDA back end's device, memory and errors. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "tensor/cuda/gpu.h"
#include "tensor/device.h"

enum {
    OLDEST_CAPABILITY = 75, /* Turing */
    BLAS_WORKSPACE_BYTES =
        32 << 20, /* what cuBLAS's manual advises for Hopper; our own, so that none is taken later */
};

static bool note(Gpu *gpu, bool failed, const char *what, const char *cause) {
    if (failed && !gpu->table.failed)
        gpu->table.failed = !error_set(&gpu->table.error, "CUDA failed in %s: %s", what, cause);
    return !gpu->table.failed;
}

bool gpu_check(Gpu *gpu, cudaError_t status, const char *what) {
    return note(gpu, status != cudaSuccess, what, cudaGetErrorString(status));
}

bool gpu_check_blas(Gpu *gpu, cublasStatus_t status, const char *what) {
    return note(gpu, status != CUBLAS_STATUS_SUCCESS, what, cublasGetStatusString(status));
}

static size_t free_memory(Backend *backend) {
    size_t available = 0, total = 0;
    gpu_check((Gpu *)backend, cudaMemGetInfo(&available, &total), "asking for the free memory");
    return available;
}

static void *allocate(Backend *backend, size_t bytes) {
    void *block = nullptr;
    cudaError_t status = cudaMalloc(&block, bytes);
    if (status == cudaErrorMemoryAllocation)
        (void)cudaGetLastError(); /* clears it: a smaller record may still fit */
    else
        gpu_check((Gpu *)backend, status, "taking memory");
    return status == cudaSuccess ? block : nullptr;
}

static void release(Backend *backend, void *block, size_t) {
    Gpu *gpu = (Gpu *)backend;
    gpu_check(gpu, cudaStreamSynchronize(gpu->stream), "the work before releasing memory");
    gpu_check(gpu, cudaFree(block), "releasing memory");
}

/* From pageable memory, the call returns once the bytes are staged, so the caller may reuse them. */
static void upload(Backend *backend, void *to, const void *from, size_t bytes) {
    Gpu *gpu = (Gpu *)backend;
    gpu_check(gpu, cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, gpu->stream), "a copy to the GPU");
}

static void download(Backend *backend, void *to, const void *from, size_t bytes) {
    Gpu *gpu = (Gpu *)backend;
    gpu_check(gpu, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, gpu->stream),
              "a copy from the GPU");
    gpu_check(gpu, cudaStreamSynchronize(gpu->stream), "the work before a copy from the GPU");
}

static void destroy(Backend *backend) {
    Gpu *gpu = (Gpu *)backend;
    bool failed_before = backend->failed;
    if (gpu->blas)
        gpu_check_blas(gpu, cublasDestroy(gpu->blas), "closing cuBLAS");
    if (gpu->staging)
        release(backend, gpu->staging, 0);
    if (gpu->stream)
        gpu_check(gpu, cudaStreamDestroy(gpu->stream), "closing the stream");
    if (backend->failed && !failed_before)
        error_report("%s", backend->error.message);
    free(gpu);
}

/* A thread that waits for the GPU sleeps, and leaves its core to relaxation. */
static void enter(Backend *backend) {
    Gpu *gpu = (Gpu *)backend;
    gpu_check(gpu, cudaInitDevice(gpu->number, cudaDeviceScheduleBlockingSync, cudaInitDeviceFlagsAreValid),
              "starting");
    gpu_check(gpu, cudaSetDevice(gpu->number), "starting");
}

static int attribute(Gpu *gpu, enum cudaDeviceAttr which) {
    int value = 0;
    gpu_check(gpu, cudaDeviceGetAttribute(&value, which, gpu->number), "starting");
    return value;
}

static bool start(Gpu *gpu) {
    static const char WHAT[] = "starting";
    enter(&gpu->table);
    int capability = 10 * attribute(gpu, cudaDevAttrComputeCapabilityMajor) +
                     attribute(gpu, cudaDevAttrComputeCapabilityMinor);
    gpu->processors = attribute(gpu, cudaDevAttrMultiProcessorCount);
    gpu->shared_bytes = attribute(gpu, cudaDevAttrMaxSharedMemoryPerBlockOptin);
    gpu->launches_early = gpu->fuses && capability >= 90;
    return note(gpu, capability < OLDEST_CAPABILITY, WHAT, "this GPU is older than Turing") &&
           gpu_check(gpu, cudaStreamCreateWithFlags(&gpu->stream, cudaStreamNonBlocking), WHAT) &&
           gpu_check(gpu, cudaMalloc((void **)&gpu->staging, STAGING_BYTES + BLAS_WORKSPACE_BYTES), WHAT) &&
           gpu_check_blas(gpu, cublasCreate(&gpu->blas), WHAT) &&
           gpu_check_blas(gpu, cublasSetStream(gpu->blas, gpu->stream), WHAT) && /* this resets the workspace */
           gpu_check_blas(
               gpu, cublasSetWorkspace(gpu->blas, gpu->staging + STAGING_BYTES, BLAS_WORKSPACE_BYTES), WHAT);
}

static Backend *create(int number, Precision precision, Error *error);

static Backend *twin(Backend *backend, Error *error) {
    Gpu *gpu = (Gpu *)backend;
    gpu_check(gpu, cudaStreamSynchronize(gpu->stream), "loading the weights");
    return backend->failed ? nullptr : create(gpu->number, backend->precision, error);
}

static Backend *create(int number, Precision precision, Error *error) {
    const char *kernels = getenv("TDFOLD_GPU");
    bool fused = text_equal(kernels, "fused");
    if (kernels && *kernels && !fused && !text_equal(kernels, "cublas")) {
        error_set(error, "TDFOLD_GPU is '%s', which is neither cublas nor fused", kernels);
        return nullptr;
    }
    Gpu *gpu = NEW(Gpu, 1);
    gpu->fuses = fused && precision == PRECISION_MIXED;
    gpu->table = (Backend){.name = "cuda",
                           .precision = precision,
                           .reads_bytes = precision == PRECISION_MIXED,
                           .destroy = destroy,
                           .twin = twin,
                           .enter = enter,
                           .free_memory = free_memory,
                           .allocate = allocate,
                           .release = release,
                           .upload = upload,
                           .download = download};
    gpu_install_kernels(&gpu->table);
    gpu_install_products(&gpu->table);
    gpu_install_attention(&gpu->table);
    gpu->number = number;
    if (start(gpu))
        return &gpu->table;
    *error = gpu->table.error;
    destroy(&gpu->table);
    return nullptr;
}

[[gnu::visibility("default")]] DeviceEntry tdfold_cuda_create; // NOLINT(misc-use-internal-linkage)

Backend *tdfold_cuda_create(const char *version, int number, Precision precision, Error *error) {
    if (!text_equal(version, DEVICE_VERSION)) {
        error_set(error, "the CUDA back end is of another build than this program");
        return nullptr;
    }
    return create(number, precision, error);
}

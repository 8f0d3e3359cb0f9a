/* Starts a kernel in the back end's stream. */
#pragma once

#include "tensor/cuda/gpu.h"

typedef struct {
    uint64_t blocks;
    int threads;
    size_t shared_bytes;
} Grid;

/* A kernel's first statement. From Hopper on, a kernel is set up while the one before it ends, and waits here.
 */
static inline __device__ void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
    cudaGridDependencySynchronize();
#endif
}

template <auto kernel, typename... Arguments> static void launch(Gpu *gpu, Grid grid, Arguments... arguments) {
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {
        dim3((unsigned)grid.blocks), dim3(grid.threads), grid.shared_bytes, gpu->stream, &early,
        gpu->launches_early};
    if (grid.shared_bytes) {
        static const cudaError_t allowed =
            cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, gpu->shared_bytes);
        gpu_check(gpu, allowed, "a kernel");
    }
    gpu_check(gpu,
              grid.blocks > INT32_MAX ? cudaErrorInvalidConfiguration
                                      : cudaLaunchKernelEx(&config, kernel, arguments...),
              "a kernel");
}

/* Lets a host compiler build the CUDA back end's own sources against a stand-in for the GPU, so that a machine
 * without one runs their indexing, their launches and their calls of cuBLAS. It is included before kernels.cu.
 */
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

#undef __global__
#undef __device__
#undef __grid_constant__
#undef __launch_bounds__
#define __global__
#define __device__
#define __grid_constant__
#define __launch_bounds__(threads)

extern uint3 threadIdx, blockIdx;

float __shfl_xor_sync(unsigned mask, float value, int distance);
cudaError_t emulator_launch(dim3 blocks, dim3 threads, cudaStream_t stream,
                            const std::function<void()> &thread);

template <typename Items>
cudaError_t cudaLaunchKernel(void (*kernel)(Items, unsigned, unsigned), dim3 blocks, dim3 threads,
                             void **arguments, size_t, cudaStream_t stream) {
    static_assert(sizeof(Items) <= 4000, "a kernel takes 4 KB of arguments");
    return emulator_launch(blocks, threads, stream, [=] {
        kernel(*(Items *)arguments[0], *(unsigned *)arguments[1], *(unsigned *)arguments[2]);
    });
}

/* For the stand-in for cuBLAS. The GPU's memory can be touched only while an Access lives. */
struct Access {
    Access();
    ~Access();
};

bool emulator_on_gpu(const void *start, size_t bytes);
bool emulator_is_stream(cudaStream_t stream);
bool emulator_fails_now(); /* counts a call, and tells whether it is the one that EMULATED_FAILURE names */

/* Lets a host compiler build the CUDA back end's own sources against a stand-in for the GPU, so that a machine
 * without one runs their indexing, their launches and their calls of cuBLAS. It is included before each .cu.
 */
#pragma once

#include <cuda_fp16.h>
#include <cuda_runtime_api.h>

#include <functional>

#undef __global__
#undef __device__
#undef __grid_constant__
#undef __launch_bounds__
#define __global__
#define __device__
#define __grid_constant__
#define __launch_bounds__(...)

enum { SHARED_BYTES = 227 << 10 }; /* Hopper's */

/* threads.cpp */
extern uint3 threadIdx, blockIdx, blockDim;
float __shfl_xor_sync(unsigned mask, float value, int distance);
void __syncwarp();
void __syncthreads();
__half *shared_halves();
uint4 cores_load(const __half *row);
uint4 cores_load_transposed(const __half *row);
void cores_multiply(float upper[4], float lower[4], uint4 a, uint4 b);
cudaError_t emulator_launch(const cudaLaunchConfig_t *config, const std::function<void()> &thread);

inline uint4 __ldg(const uint4 *from) {
    return *from;
}

template <typename Kernel> cudaError_t cudaFuncSetAttribute(Kernel *, cudaFuncAttribute, int bytes) {
    return bytes <= SHARED_BYTES ? cudaSuccess : cudaErrorInvalidValue;
}

template <typename Kernel, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, Kernel *kernel, Arguments... arguments) {
    static_assert((sizeof(Arguments) + ...) <= 4000, "a kernel takes 4 KB of arguments");
    return emulator_launch(config, [=] { kernel(arguments...); });
}

/* For the stand-in for cuBLAS. The GPU's memory can be touched only while an Access lives. */
struct Access {
    Access();
    ~Access();
};

bool emulator_on_gpu(const void *start, size_t bytes);
bool emulator_is_stream(cudaStream_t stream);
bool emulator_fails_now(); /* counts a call, and tells whether it is the one that EMULATED_FAILURE names */

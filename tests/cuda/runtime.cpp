/* A stand-in for the NVIDIA driver and the CUDA runtime.
 *
 * The GPU's memory starts as NaNs and is unreadable outside kernels and copies. The environment sets
 * EMULATED_GPUS (1), EMULATED_MEGABYTES (4096), and EMULATED_FAILURE, the number of a call to fail. */
#include "emulator.h"

#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

namespace {

std::map<char *, size_t> allocations;
size_t allocated;
int the_stream;
std::recursive_mutex busy; /* the GPU does one thing at a time */
thread_local bool has_device;

long setting(const char *name, long otherwise) {
    return getenv(name) ? strtol(getenv(name), nullptr, 10) : otherwise;
}

size_t capacity() {
    return (size_t)setting("EMULATED_MEGABYTES", 4096) << 20;
}

void protect(int protection) {
    for (auto [start, bytes] : allocations)
        mprotect(start, bytes, protection);
}

} // namespace

Access::Access() {
    busy.lock();
    protect(PROT_READ | PROT_WRITE);
}

Access::~Access() {
    protect(PROT_NONE);
    busy.unlock();
}

bool emulator_on_gpu(const void *start, size_t bytes) {
    std::lock_guard alone(busy);
    auto after = allocations.upper_bound((char *)start);
    return after != allocations.begin() &&
           (char *)start + bytes <= std::prev(after)->first + std::prev(after)->second;
}

bool emulator_is_stream(cudaStream_t stream) {
    return has_device && stream == (cudaStream_t)&the_stream;
}

bool emulator_fails_now() {
    static std::atomic_long calls;
    return ++calls == setting("EMULATED_FAILURE", 0);
}

extern "C" {

__attribute__((visibility("default"))) int cuInit(unsigned) {
    return setting("EMULATED_GPUS", 1) ? cudaSuccess : cudaErrorNoDevice;
}

__attribute__((visibility("default"))) int cuDeviceGetCount(int *count) {
    *count = (int)setting("EMULATED_GPUS", 1);
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t status) {
    return status == cudaSuccess ? "no error" : "an emulated error";
}

cudaError_t cudaGetLastError() {
    return cudaSuccess;
}

cudaError_t cudaInitDevice(int, unsigned, unsigned) {
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int number) {
    has_device = true;
    return number < setting("EMULATED_GPUS", 1) && !emulator_fails_now() ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
    *value = attribute == cudaDevAttrComputeCapabilityMajor         ? 9
             : attribute == cudaDevAttrMultiProcessorCount          ? (int)setting("EMULATED_PROCESSORS", 4)
             : attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin ? SHARED_BYTES
                                                                    : 0;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
    *stream = (cudaStream_t)&the_stream;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return emulator_is_stream(stream) ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return cudaStreamSynchronize(stream);
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    std::lock_guard alone(busy);
    *total = capacity();
    *available = *total - allocated;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **block, size_t bytes) {
    std::lock_guard alone(busy);
    *block = allocated + bytes > capacity()
                 ? MAP_FAILED
                 : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*block == MAP_FAILED) {
        *block = nullptr;
        return cudaErrorMemoryAllocation;
    }
    madvise(*block, bytes, MADV_HUGEPAGE); /* fewer pages to protect */
    memset(*block, 0xff, bytes);
    allocations[(char *)*block] = bytes;
    allocated += bytes;
    protect(PROT_NONE);
    return cudaSuccess;
}

cudaError_t cudaFree(void *block) {
    std::lock_guard alone(busy);
    auto found = allocations.find((char *)block);
    if (found == allocations.end())
        return cudaErrorInvalidValue;
    munmap(block, found->second);
    allocated -= found->second;
    allocations.erase(found);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    bool up = kind == cudaMemcpyHostToDevice;
    if (emulator_on_gpu(to, bytes) != up || emulator_on_gpu(from, bytes) == up || !emulator_is_stream(stream) ||
        emulator_fails_now())
        return cudaErrorInvalidValue;
    Access access;
    memcpy(to, from, bytes);
    return cudaSuccess;
}
}

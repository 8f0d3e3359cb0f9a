/* A stand-in for the NVIDIA driver and the CUDA runtime.
 *
 * The GPU's memory starts as NaNs and is unreadable outside kernels and copies. A warp's lanes run one after
 * another up to each shuffle, which is as far from lockstep as CUDA allows. The environment sets EMULATED_GPUS
 * (1), EMULATED_MEGABYTES (4096), and EMULATED_FAILURE, the number of a call to fail. */
#include "emulator.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

uint3 threadIdx, blockIdx;

namespace {

constexpr int WARP = 32;
constexpr size_t STACK_BYTES = 1 << 16;

std::map<char *, size_t> allocations;
size_t allocated;
int the_stream;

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

struct Lane {
    ucontext_t context;
    bool done;
    long shuffles;
    float offered[2];
    char stack[STACK_BYTES];
};

Lane lanes[WARP];
ucontext_t scheduler;
const std::function<void()> *running;
bool in_fibre;

void lane_main() {
    (*running)();
    lanes[threadIdx.x % WARP].done = true;
}

void start_lane(int lane) {
    getcontext(&lanes[lane].context);
    lanes[lane].context.uc_stack = {lanes[lane].stack, 0, STACK_BYTES};
    lanes[lane].context.uc_link = &scheduler;
    lanes[lane].done = false;
    lanes[lane].shuffles = 0;
    makecontext(&lanes[lane].context, lane_main, 0);
}

void resume_lane(unsigned first, int lane) {
    threadIdx.x = first + lane;
    in_fibre = true;
    swapcontext(&scheduler, &lanes[lane].context);
    in_fibre = false;
}

[[noreturn]] void diverged() {
    fputs("emulator: the lanes of a warp do not all reach the same shuffles\n", stderr);
    abort();
}

/* A warp whose first lane ends without a shuffle needs no more fibres. */
void run_warp(unsigned first) {
    start_lane(0);
    resume_lane(first, 0);
    for (int lane = 1; lane < WARP; lane++) {
        threadIdx.x = first + lane;
        if (lanes[0].done) {
            (*running)();
        } else {
            start_lane(lane);
            resume_lane(first, lane);
        }
    }
    while (!lanes[0].done) {
        for (int lane = 0; lane < WARP; lane++) {
            if (lanes[lane].done)
                diverged();
            resume_lane(first, lane);
        }
        if (lanes[0].done != lanes[WARP - 1].done)
            diverged();
    }
}

} // namespace

Access::Access() {
    protect(PROT_READ | PROT_WRITE);
}

Access::~Access() {
    protect(PROT_NONE);
}

bool emulator_on_gpu(const void *start, size_t bytes) {
    auto after = allocations.upper_bound((char *)start);
    return after != allocations.begin() &&
           (char *)start + bytes <= std::prev(after)->first + std::prev(after)->second;
}

bool emulator_is_stream(cudaStream_t stream) {
    return stream == (cudaStream_t)&the_stream;
}

bool emulator_fails_now() {
    static long calls;
    return ++calls == setting("EMULATED_FAILURE", 0);
}

float __shfl_xor_sync(unsigned mask, float value, int distance) {
    if (!in_fibre || mask != 0xffffffffu)
        diverged();
    unsigned lane = threadIdx.x % WARP;
    long turn = lanes[lane].shuffles++ % 2;
    lanes[lane].offered[turn] = value;
    swapcontext(&lanes[lane].context, &scheduler);
    return lanes[lane ^ distance].offered[turn];
}

cudaError_t emulator_launch(dim3 blocks, dim3 threads, cudaStream_t stream,
                            const std::function<void()> &thread) {
    if (!blocks.x || blocks.x > INT32_MAX || threads.x > 1024 || threads.x % WARP ||
        !emulator_is_stream(stream))
        return cudaErrorInvalidConfiguration;
    if (emulator_fails_now())
        return cudaErrorLaunchFailure;
    Access access;
    running = &thread;
    for (blockIdx.x = blocks.x; blockIdx.x-- > 0;) /* in another order than the CPU's */
        for (unsigned first = 0; first < threads.x; first += WARP)
            run_warp(first);
    return cudaSuccess;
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

cudaError_t cudaSetDevice(int number) {
    return number < setting("EMULATED_GPUS", 1) && !emulator_fails_now() ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
    *value = attribute == cudaDevAttrComputeCapabilityMajor ? 9 : 0;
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
    *total = capacity();
    *available = *total - allocated;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **block, size_t bytes) {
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

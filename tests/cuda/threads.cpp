/* A stand-in for a GPU's threads, and for the instructions that join them, as the PTX manual defines those.
 *
 * A warp's lanes run one after another up to each such instruction, and a block's warps one after another up to
 * each barrier, which is as far from lockstep as CUDA allows. Shared memory starts as NaNs. */
#include "emulator.h"

#include <ucontext.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

uint3 threadIdx, blockIdx, blockDim;

namespace {

constexpr int WARP = 32, MOST_THREADS = 1024, GUARD_BYTES = 1 << 12;
constexpr size_t STACK_BYTES = 1 << 16;

enum Wait { ENDED, FOR_WARP, FOR_BLOCK };

/* swapcontext makes system calls, so it only starts a fibre. */
struct Fibre {
    void *jump[5];
    Wait wait;
    int turn;
    char *stack;
};

struct Offer {
    float value;
    const __half *row;
    float a[8], b[8];
};

Fibre fibres[MOST_THREADS], scheduler;
Offer offers[2][WARP]; /* by turns, since a lane makes its next offer before the others have read this one */
const std::function<void()> *running;
bool in_fibre;
alignas(16) unsigned char shared[SHARED_BYTES + GUARD_BYTES];
size_t shared_bytes;

[[noreturn]] void stop(const char *fault) {
    fprintf(stderr, "emulator: %s\n", fault);
    abort();
}

[[gnu::noipa]] void jump_to(Fibre *to) {
    __builtin_longjmp(to->jump, 1);
}

[[gnu::noipa]] void switch_to(Fibre *from, Fibre *to) {
    if (!__builtin_setjmp(from->jump))
        jump_to(to);
}

void wait(Wait what) {
    if (!in_fibre)
        stop("a thread waits for others, and the first thread of its warp did not");
    fibres[threadIdx.x].wait = what;
    switch_to(&fibres[threadIdx.x], &scheduler);
}

void fibre_main() {
    for (;;) {
        (*running)();
        wait(ENDED);
    }
}

[[gnu::noipa]] void start(Fibre *fibre) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {fibre->stack = (char *)malloc(STACK_BYTES), 0, STACK_BYTES};
    makecontext(&context, fibre_main, 0);
    if (!__builtin_setjmp(scheduler.jump))
        setcontext(&context);
}

Wait resume(unsigned thread) {
    threadIdx.x = thread;
    in_fibre = true;
    if (fibres[thread].stack)
        switch_to(&scheduler, &fibres[thread]);
    else
        start(&fibres[thread]);
    in_fibre = false;
    return fibres[thread].wait;
}

/* Up to its next barrier, or its end. A warp whose first lane waits for nothing needs no more fibres. */
Wait run_warp(unsigned first, bool begins) {
    for (unsigned thread = first; thread < first + WARP; thread++)
        fibres[thread].turn = 0;
    for (;; begins = false) {
        Wait what = resume(first);
        for (unsigned thread = first + 1; thread < first + WARP; thread++)
            if (threadIdx.x = thread; begins && what == ENDED)
                (*running)();
            else if (resume(thread) != what)
                stop("the lanes of a warp do not all reach the same instructions");
        if (what != FOR_WARP)
            return what;
    }
}

void run_block() {
    memset(shared, 0xff, shared_bytes ? shared_bytes + GUARD_BYTES : 0);
    for (bool begins = true;; begins = false) {
        Wait what = run_warp(blockDim.x - WARP, begins);
        for (unsigned first = 0; first < blockDim.x - WARP; first += WARP)
            if (run_warp(first, begins) != what)
                stop("the warps of a block do not all reach the same barriers");
        if (what == ENDED)
            break;
    }
    for (int k = 0; shared_bytes && k < GUARD_BYTES; k++)
        if (shared[shared_bytes + k] != 0xff)
            stop("a block wrote beyond its shared memory");
}

/* Gives every lane's offer. */
template <typename Fill> const Offer *meet(Fill fill) {
    Offer *all = offers[fibres[threadIdx.x].turn ^= 1];
    fill(all[threadIdx.x % WARP]);
    wait(FOR_WARP);
    return all;
}

uint4 load_matrices(const __half *row, bool transposed) {
    size_t place = (const unsigned char *)row - shared;
    if (place % 16 || place + 16 > shared_bytes)
        stop("a matrix's row is not 16 aligned bytes of shared memory");
    const Offer *all = meet([=](Offer &own) { own.row = row; });
    unsigned quad = threadIdx.x % WARP / 4, member = threadIdx.x % 4;
    __half halves[8];
    for (unsigned k = 0; k < 8; k++) {
        unsigned matrix = k / 2 * 8, column = 2 * member + k % 2;
        halves[k] = transposed ? all[matrix + column].row[quad] : all[matrix + quad].row[column];
    }
    uint4 words;
    memcpy(&words, halves, sizeof words);
    return words;
}

void widen(float floats[8], uint4 words) {
    static float table[1 << 16];
    for (bool fills = !table[1]; fills; fills = false)
        for (unsigned bits = 0; bits < 1 << 16; bits++)
            table[bits] = __half2float(__half_raw{(unsigned short)bits});
    uint16_t halves[8];
    memcpy(halves, &words, sizeof halves);
    for (int k = 0; k < 8; k++)
        floats[k] = table[halves[k]];
}

} // namespace

void __syncwarp() {
    wait(FOR_WARP);
}

void __syncthreads() {
    wait(FOR_BLOCK);
}

float __shfl_xor_sync(unsigned mask, float value, int distance) {
    if (mask != 0xffffffffu)
        stop("a shuffle leaves some lanes out");
    return meet([=](Offer &own) { own.value = value; })[(threadIdx.x % WARP) ^ distance].value;
}

__half *shared_halves() {
    return (__half *)shared;
}

uint4 cores_load(const __half *row) {
    return load_matrices(row, false);
}

uint4 cores_load_transposed(const __half *row) {
    return load_matrices(row, true);
}

/* Two of mma.m16n8k16. A's words are the quad's row and the eighth after it, for the member's early inputs and
 * then its late ones. B's are the early and the late inputs of the quad's column. */
void cores_multiply(float upper[4], float lower[4], uint4 a, uint4 b) {
    const Offer *all = meet([=](Offer &own) { widen(own.a, a), widen(own.b, b); });
    const Offer *row = all + threadIdx.x % WARP / 4 * 4;
    for (unsigned k = 0; k < 4; k++) {
        const Offer *column = all + (threadIdx.x % 4 * 2 + k % 2) * 4;
        float first = 0, second = 0;
        for (int member = 0; member < 4; member++) {
            const float *x = row[member].a, *w = column[member].b + k / 2 * 4;
            first += x[0] * w[0] + x[1] * w[1] + x[4] * w[2] + x[5] * w[3];
            second += x[2] * w[0] + x[3] * w[1] + x[6] * w[2] + x[7] * w[3];
        }
        upper[k] += first;
        lower[k] += second;
    }
}

cudaError_t emulator_launch(const cudaLaunchConfig_t *config, const std::function<void()> &thread) {
    unsigned blocks = config->gridDim.x, threads = config->blockDim.x;
    if (!blocks || blocks > INT32_MAX || !threads || threads > MOST_THREADS || threads % WARP ||
        config->dynamicSmemBytes > SHARED_BYTES || !emulator_is_stream(config->stream))
        return cudaErrorInvalidConfiguration;
    if (emulator_fails_now())
        return cudaErrorLaunchFailure;
    Access access;
    running = &thread;
    shared_bytes = config->dynamicSmemBytes;
    blockDim.x = threads;
    for (blockIdx.x = blocks; blockIdx.x-- > 0;) /* in another order than the CPU's */
        run_block();
    return cudaSuccess;
}

/* The tensor cores' instructions, which a whole warp executes together, and a block's shared memory. The
 * stand-in of tests/cuda has its own forms of those.
 *
 * A lane is member (lane % 4) of quad (lane / 4). A pair of halves is one word, the first in its low bits. */
#pragma once

#include <cuda_fp16.h>

#include "base/common.h"
#include "tensor/cuda/warp.h"

/* What is too large becomes the largest half. */
ELEMENT __half half_of(float x) {
    return __float2half_rn(x > LARGEST_HALF ? LARGEST_HALF : x < -LARGEST_HALF ? -LARGEST_HALF : x);
}

ELEMENT unsigned halves_of(float first, float second) {
#if __CUDA_ARCH__ >= 800
    unsigned pair;
    asm("cvt.rn.satfinite.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
    return pair;
#else
    return __half_raw(half_of(first)).x | (unsigned)__half_raw(half_of(second)).x << 16;
#endif
}

ELEMENT float2 floats_of(unsigned pair) {
    return float2{__half2float(__half_raw{(unsigned short)pair}),
                  __half2float(__half_raw{(unsigned short)(pair >> 16)})};
}

#ifdef __CUDACC__
ELEMENT __half *shared_halves() {
    extern __shared__ uint4 shared[];
    return (__half *)shared;
}

/* Four 8 × 8 matrices. Lane 8 n + r points to row r of the nth, and gets its member's pair from its quad's row
 * of each. */
ELEMENT uint4 cores_load(const __half *row) {
    uint4 m;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
                 : "r"((unsigned)__cvta_generic_to_shared(row))
                 : "memory");
    return m;
}

/* The same, from the matrices' transposes. */
ELEMENT uint4 cores_load_transposed(const __half *row) {
    uint4 m;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
                 : "r"((unsigned)__cvta_generic_to_shared(row))
                 : "memory");
    return m;
}

ELEMENT void cores_multiply_half(float *upper, float *lower, uint4 a, unsigned early, unsigned late) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
#else
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, %1, %2, %3};"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%6, %7}, {%9}, {%0, %1, %2, %3};"
#endif
        : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(early), "r"(late));
}

/* Adds a bᵀ, for 16 × 16 matrices in quarters as cores_load gives them: a's go down first, and b's across.
 * `upper` is the quad's row of the sum, and `lower` the eighth after it. Each has the member's pair from the
 * first eight columns, then from the last. */
ELEMENT void cores_multiply(float upper[4], float lower[4], uint4 a, uint4 b) {
    cores_multiply_half(upper, lower, a, b.x, b.y);
    cores_multiply_half(upper + 2, lower + 2, a, b.z, b.w);
}
#endif

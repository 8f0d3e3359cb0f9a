/* How the kernels on tensor cores move numbers: a quad of lanes has a row, and each member four of every 16
 * channels. */
#pragma once

#define LANES_WARP
#include "tensor/elements/lanes.h"

#include "tensor/cuda/cores.h"

#define UNROLLED _Pragma("unroll")

constexpr int QUADS = LANES / 4;

ELEMENT int quad_number() {
    return lane_number() / 4;
}

ELEMENT int quad_member() {
    return lane_number() % 4;
}

ELEMENT int warp_number() {
    return (int)(threadIdx.x / LANES);
}

ELEMENT int warp_count() {
    return (int)(blockDim.x / LANES);
}

ELEMENT float quad_sum(float x) {
    x += __shfl_xor_sync(0xffffffffu, x, 1);
    return x + __shfl_xor_sync(0xffffffffu, x, 2);
}

ELEMENT float quad_largest(float x) {
    x = fmaxf(x, __shfl_xor_sync(0xffffffffu, x, 1));
    return fmaxf(x, __shfl_xor_sync(0xffffffffu, x, 2));
}

/* The first `count` of four channels; the others are zero. `together` is for aligned fours, all or none. */
template <bool together> ELEMENT void four_load(float x[4], const float *from, int64_t stride, int count) {
    if constexpr (together) {
        float4 four = count > 0 ? *(const float4 *)from : float4{0, 0, 0, 0};
        x[0] = four.x, x[1] = four.y, x[2] = four.z, x[3] = four.w;
    } else {
        UNROLLED for (int k = 0; k < 4; k++) x[k] = k < count ? from[k * stride] : 0;
    }
}

template <bool together> ELEMENT void four_store(const float x[4], float *to, int64_t stride, int count) {
    if constexpr (together) {
        if (count > 0)
            *(float4 *)to = float4{x[0], x[1], x[2], x[3]};
    } else {
        UNROLLED for (int k = 0; k < 4; k++) if (k < count) to[k * stride] = x[k];
    }
}

ELEMENT void four_round(const float x[4], __half *to) {
    *(uint2 *)to = uint2{halves_of(x[0], x[1]), halves_of(x[2], x[3])};
}

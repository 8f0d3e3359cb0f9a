/* The lanes of elements/lanes.h as the threads of a warp. */
#pragma once

#include <math.h>

#define ELEMENT static inline __device__

constexpr int LANES = 32;

ELEMENT int lane_number() {
    return (int)(threadIdx.x % LANES);
}

/* Partners add the same two numbers, so every lane ends with the same bits. */
ELEMENT float lanes_sum(float x) {
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        x += __shfl_xor_sync(0xffffffffu, x, distance);
    return x;
}

ELEMENT float lanes_largest(float x) {
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        x = fmaxf(x, __shfl_xor_sync(0xffffffffu, x, distance));
    return x;
}

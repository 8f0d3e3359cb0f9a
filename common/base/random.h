/* Counter-based random numbers: the nth value of a key's series needs no other, so any split over threads or
 * devices draws the same numbers. The mixer is SplitMix64's. */
#pragma once

#include <math.h>

#include "base/common.h"

/* Also derives a new key from a key and a label: random_bits(seed, sample). */
HOST_DEVICE uint64_t random_bits(uint64_t key, uint64_t counter) {
    uint64_t x = key;
    for (int round = 0; round < 2; round++) {
        x += (round ? counter + 1 : 1) * 0x9e3779b97f4a7c15u;
        x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9u;
        x = (x ^ (x >> 27)) * 0x94d049bb133111ebu;
        x ^= x >> 31;
    }
    return x;
}

/* 23 bits as a number strictly between 0 and 1. */
HOST_DEVICE float random_fraction(uint64_t bits) {
    return ((float)(bits & 0x7fffff) + 0.5f) / 0x800000;
}

HOST_DEVICE float random_uniform(uint64_t key, uint64_t counter) {
    return random_fraction(random_bits(key, counter));
}

HOST_DEVICE float random_normal(uint64_t key, uint64_t counter) {
    uint64_t bits = random_bits(key, counter);
    return sqrtf(-2 * logf(random_fraction(bits))) * cosf(2 * PI * random_fraction(bits >> 32));
}

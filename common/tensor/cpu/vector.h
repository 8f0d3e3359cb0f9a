/* The lanes of elements/lanes.h as one vector register. This file and words.h are the only ones that name
 * instructions; the compiler's flags choose among them. */
#pragma once

#include <math.h>
#include <string.h>

#include "tensor/cpu/fetch.h"

#define ELEMENT static inline __attribute__((always_inline))

#if defined(SET_IS_PORTABLE)
#define VECTOR_BYTES 16
#elif defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#define INTRINSIC(name) _mm512_##name
typedef __m512i Register;
#else
#include <immintrin.h>
#define VECTOR_BYTES 32
#define INTRINSIC(name) _mm256_##name
typedef __m256i Register;
#endif

enum { LANES = VECTOR_BYTES / 4 };

typedef float Lanes __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t Words __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t Bits __attribute__((vector_size(VECTOR_BYTES)));
typedef Words LaneMask;

ELEMENT Lanes lanes_fill(float x) {
    return x - (Lanes){};
}

ELEMENT Words words_load(const void *from) {
    Words x;
    memcpy(&x, from, sizeof x);
    return x;
}

ELEMENT void words_store(void *to, Words x) {
    memcpy(to, &x, sizeof x);
}

ELEMENT Words words_fill(int32_t x) {
    return (Words){} + x;
}

ELEMENT Words words_index() {
    static const int32_t NUMBERS[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return words_load(NUMBERS);
}

ELEMENT Lanes words_to_lanes(Words x) {
    return __builtin_convertvector(x, Lanes);
}

ELEMENT Lanes lanes_index() {
    return words_to_lanes(words_index());
}

ELEMENT Lanes lanes_select(LaneMask mask, Lanes yes, Lanes no) {
    return (Lanes)((mask & (Words)yes) | (~mask & (Words)no));
}

/* Whole vectors. */
ELEMENT Lanes lanes_read(const float *from) {
    return (Lanes)words_load(from);
}

ELEMENT void lanes_write(float *to, Lanes x) {
    words_store(to, (Words)x);
}

ELEMENT Lanes lanes_load(const float *from, int count) {
    if (__builtin_expect(count >= LANES, 1))
        return lanes_read(from);
#if VECTOR_BYTES == 64
    return _mm512_maskz_loadu_ps((__mmask16)((1u << MAX(count, 0)) - 1), from);
#elif VECTOR_BYTES == 32
    return _mm256_maskload_ps(from, (Register)(words_index() < count));
#else
    return (Lanes){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
#endif
}

ELEMENT void lanes_store(float *to, int count, Lanes x) {
    if (__builtin_expect(count >= LANES, 1)) {
        lanes_write(to, x);
        return;
    }
#if VECTOR_BYTES == 64
    _mm512_mask_storeu_ps(to, (__mmask16)((1u << MAX(count, 0)) - 1), x);
#else
    for (int lane = 0; lane < count; lane++)
        to[lane] = x[lane];
#endif
}

ELEMENT Lanes lanes_gather(const float *from, int64_t stride, int count) {
    if (stride == 1)
        return lanes_load(from, count);
    if (stride == 0)
        return lanes_select(words_index() < count, lanes_fill(*from), lanes_fill(0));
    float values[LANES] = {};
    for (int lane = 0; lane < MIN(count, LANES); lane++)
        values[lane] = from[lane * stride];
    return lanes_read(values);
}

/* A hint that these floats will soon be read. */
ELEMENT void lanes_expect(const float *from, int count) {
    for (int k = 0; k < count; k += CACHE_LINE / 4)
        __builtin_prefetch(from + k);
}

/* Where either is not a number, these two give b. */
ELEMENT Lanes lanes_min(Lanes a, Lanes b) {
#ifdef INTRINSIC
    return INTRINSIC(min_ps)(a, b);
#else
    return lanes_select(a < b, a, b);
#endif
}

ELEMENT Lanes lanes_max(Lanes a, Lanes b) {
#ifdef INTRINSIC
    return INTRINSIC(max_ps)(a, b);
#else
    return lanes_select(a > b, a, b);
#endif
}

ELEMENT Lanes lanes_abs(Lanes x) {
    return (Lanes)((Words)x & INT32_MAX);
}

ELEMENT Lanes lanes_sqrt(Lanes x) {
#ifdef INTRINSIC
    return INTRINSIC(sqrt_ps)(x);
#else
    return (Lanes){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
#endif
}

/* Each lane swapped with the one `distance` away, a power of two. */
ELEMENT Lanes lanes_swap(Lanes x, int distance) {
#if VECTOR_BYTES == 64
    if (distance >= 4)
        return distance == 8 ? _mm512_shuffle_f32x4(x, x, 0x4e) : _mm512_shuffle_f32x4(x, x, 0xb1);
#elif VECTOR_BYTES == 32
    if (distance == 4)
        return _mm256_permute2f128_ps(x, x, 1);
#endif
#ifdef INTRINSIC
    return distance == 2 ? INTRINSIC(permute_ps)(x, 0x4e) : INTRINSIC(permute_ps)(x, 0xb1);
#else
    return distance == 2 ? (Lanes){x[2], x[3], x[0], x[1]} : (Lanes){x[1], x[0], x[3], x[2]};
#endif
}

#define UNROLLED _Pragma("GCC unroll 16")

ELEMENT float lanes_sum(Lanes x) {
    UNROLLED
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        x += lanes_swap(x, distance);
    return x[0];
}

ELEMENT float lanes_largest(Lanes x) {
    UNROLLED
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        x = lanes_max(x, lanes_swap(x, distance));
    return x[0];
}

/* The lanes of a and b in turn: those of their first halves, or of their second. */
ELEMENT Lanes lanes_interleave(Lanes a, Lanes b, bool second) {
#if VECTOR_BYTES == 64
    Words places = (words_index() >> 1) + ((words_index() & 1) << 4) + (second ? 8 : 0);
    return _mm512_permutex2var_ps(a, (Register)places, b);
#elif VECTOR_BYTES == 32
    Lanes low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
    return second ? _mm256_permute2f128_ps(low, high, 0x31) : _mm256_permute2f128_ps(low, high, 0x20);
#else
    return second ? (Lanes){a[2], b[2], a[3], b[3]} : (Lanes){a[0], b[0], a[1], b[1]};
#endif
}

/* Lane r of the result is the sum of rows[r], or its largest, taken in the same order for every r. It spoils
 * `rows`. */
ELEMENT Lanes lanes_fold(Lanes rows[LANES], bool largest) {
    UNROLLED
    for (int half = LANES / 2; half > 0; half /= 2) {
        UNROLLED
        for (int k = 0; k < half; k++) {
            Lanes a = lanes_interleave(rows[k], rows[k + half], false);
            Lanes b = lanes_interleave(rows[k], rows[k + half], true);
            rows[k] = largest ? lanes_max(a, b) : a + b;
        }
    }
    return rows[0];
}

ELEMENT void lanes_store_sums(float *to, Lanes *x, int count, float scale) {
    for (int k = 0; k < count; k += LANES)
        lanes_write(to + k, scale * lanes_fold(x + k, false));
}

ELEMENT void lanes_transpose(Lanes rows[LANES]) {
    UNROLLED
    for (int span = 1; span < LANES; span *= 2) {
        Lanes next[LANES];
        UNROLLED
        for (int k = 0; k < LANES; k++)
            next[k] = lanes_interleave(rows[k / 2], rows[k / 2 + LANES / 2], k % 2);
        UNROLLED
        for (int k = 0; k < LANES; k++)
            rows[k] = next[k];
    }
}

/* To about two units in the last place. It stays within 1e-18 and 1e18, so that no product of two results is
 * subnormal, which some processors take a hundred times longer over. */
ELEMENT Lanes lanes_exp(Lanes x) {
    const float round = 0x1.8p23f; /* adding this leaves the nearest whole number in the low bits */
    x = lanes_min(lanes_fill(41), lanes_max(lanes_fill(-41), x));
    Lanes shifted = x * 1.44269504f + round, r = x - (shifted - round) * 0.693147181f;
    Lanes series =
        1.0f + r * (0.9999997f + r * (0.4999915f + r * (0.16667636f + r * (0.04189793f + r * 0.008290315f))));
    return (Lanes)((Bits)series + ((Bits)shifted << 23));
}

/* exp(x * factor) to 1e-4, which is what shorts keep, and only bounded above. Where the processor can split a
 * float, it takes half the instructions. */
ELEMENT Lanes lanes_rough_exp(Lanes x, float factor) {
#if VECTOR_BYTES == 64
    Lanes power = lanes_min(lanes_fill(59), x * (factor * 1.44269504f));
    Lanes r = _mm512_reduce_ps(power, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
    return _mm512_scalef_ps(1.0f + r * (0.69511711f + r * (0.22764354f + r * 0.07706837f)), power);
#else
    return lanes_exp(x * factor);
#endif
}

/* a / b, as roughly. */
ELEMENT Lanes lanes_rough_divide(Lanes a, Lanes b) {
#if VECTOR_BYTES == 64
    return a * _mm512_rcp14_ps(b);
#else
    return a / b;
#endif
}

/* Abramowitz and Stegun's 7.1.26, good to 2e-7. */
ELEMENT Lanes lanes_erf(Lanes x) {
    Lanes t = 1.0f / (1.0f + 0.3275911f * lanes_abs(x));
    Lanes series =
        t * (0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f))));
    return (Lanes)((Words)(1.0f - series * lanes_exp(-x * x)) | ((Words)x & INT32_MIN));
}

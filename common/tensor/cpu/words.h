/* The steps that the products take on 32-bit words: a float, two shorts or four bytes. */
#pragma once

#include "tensor/cpu/vector.h"

#if !defined(SET_IS_PORTABLE) && (defined(__AVX512VNNI__) || defined(__AVXVNNI__))
#define HAS_VNNI 1
#else
#define HAS_VNNI 0
#endif

#define HAS_PAIRS (HAS_VNNI && VECTOR_BYTES == 64) /* FORMAT_PAIRED takes 32 registers */
#define HAS_NARROW_SUMS (!HAS_VNNI && VECTOR_BYTES > 16)

typedef uint16_t Shorts __attribute__((vector_size(VECTOR_BYTES)));

constexpr int32_t BYTE_SIGNS = (int32_t)0x80808080;

/* Fetches a line to be written. The few processors that lack the instruction ignore it. */
ELEMENT void words_claim(const char *line) {
#ifdef INTRINSIC
    __asm__ volatile("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(line, 1);
#endif
}

#ifdef INTRINSIC
ELEMENT Words lanes_round(Lanes x) {
    return (Words)INTRINSIC(cvtps_epi32)(x);
}

ELEMENT Words words_permute(Words x, Words places) {
#if VECTOR_BYTES == 64
    return (Words)_mm512_permutexvar_epi32((Register)places, (Register)x);
#else
    return (Words)_mm256_permutevar8x32_epi32((Register)x, (Register)places);
#endif
}

/* The lanes of two vectors in a row as signed shorts, or of four as bytes from which 128 is to be taken. */
ELEMENT Words lanes_narrow(const Lanes *x, int count) {
    Register low = INTRINSIC(packs_epi32)((Register)lanes_round(x[0]), (Register)lanes_round(x[1]));
    Words index = words_index(), quarter = index & (LANES / 4 - 1), part = index / (LANES / 4);
    if (count == 2) /* these instructions work within each 16 bytes */
        return words_permute((Words)low, (index & (LANES / 2 - 2)) * 2 + (index & 1) + index / (LANES / 2) * 2);
    Register high = INTRINSIC(packs_epi32)((Register)lanes_round(x[2]), (Register)lanes_round(x[3]));
    return words_permute((Words)INTRINSIC(packs_epi16)(low, high), 4 * quarter + part) ^ BYTE_SIGNS;
}

/* These add the products of each word's float, its two signed shorts, or its unsigned and signed bytes. They
 * are in assembly so that no accumulator is copied. */
#if HAS_VNNI && VECTOR_BYTES == 64
#define VNNI(name, sum, a, b) __asm__(name " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#elif HAS_VNNI
#define VNNI(name, sum, a, b) __asm__("%{vex%} " name " %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b))
#endif

ELEMENT Words words_dot_floats(Words sum, Words a, Words b) {
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

ELEMENT Words words_dot_shorts(Words sum, Words a, Words b) {
#if HAS_VNNI
    VNNI("vpdpwssd", sum, a, b);
#else
    Words product;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sum), "=&v"(product) : "v"(a), "v"(b));
#endif
    return sum;
}

/* Adds both shorts of each word to a sum that stays in memory. */
ELEMENT void words_widen_into(Words *sum, Words shorts) {
    __asm__("vpmaddwd %2, %1, %1\n\tvpaddd %0, %1, %1\n\tvmovups %1, %0"
            : "+m"(*sum), "+&v"(shorts)
            : "v"(words_fill(0x10001)));
}

#if HAS_VNNI
ELEMENT Words words_dot_bytes(Words sum, Words unsigned_bytes, Words signed_bytes) {
    VNNI("vpdpbusd", sum, unsigned_bytes, signed_bytes);
    return sum;
}

/* In assembly, so that it stays beside the product that uses it. */
ELEMENT Words words_add_bytes(Words a, Words b) {
    Words sum;
    __asm__ volatile("vpaddb %2, %1, %0" : "=v"(sum) : "v"(a), "v"(b));
    return sum;
}
#else
/* Adds the bytes' products into two shorts, each for a pair of the bytes. */
ELEMENT Words words_dot_narrow(Words sum, Words unsigned_bytes, Words signed_bytes) {
    Words product;
    __asm__("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
            : "+v"(sum), "=&v"(product)
            : "v"(unsigned_bytes), "v"(signed_bytes));
    return sum;
}
#endif
#endif

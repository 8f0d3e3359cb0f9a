/* The few definitions that every layer shares. Both the C and the CUDA compiler read this file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define TDFOLD_VERSION "0.1.0"

enum { EXIT_USAGE = 2 };

#define COUNT(array) ((int)(sizeof(array) / sizeof(*(array))))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(x, low, high) MIN(MAX(x, low), high)
#define DIVIDE_UP(x, step) (((x) + (step) - 1) / (step))
#define ROUND_UP(x, step) (DIVIDE_UP(x, step) * (step))
#define PRINTF(format_index) [[gnu::format(printf, format_index, (format_index) + 1)]]

#define PI 3.14159265358979323846f
constexpr float LARGEST_HALF = 65504.0f; /* in half precision */

/* Marks a header's function as one that a GPU runs too. */
#ifdef __CUDACC__
#define HOST_DEVICE static inline __host__ __device__
#else
#define HOST_DEVICE static inline
#endif

/* Also compiles a function's loops for AVX2 and AVX-512, and picks at load time. */
#ifdef __x86_64__
#define WIDE_FUNCTION [[gnu::target_clones("avx512f", "avx2", "default")]]
#else
#define WIDE_FUNCTION
#endif

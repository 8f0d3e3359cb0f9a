/* For the loops of a WIDE_FUNCTION, which the compiler should turn into vector code: points stored axis by
 * axis. */
#pragma once

#include "protein/space.h"

#define WIDE_PART static inline __attribute__((always_inline)) /* of such a function */

constexpr int WIDE = 16;

typedef struct {
    float x[WIDE], y[WIDE], z[WIDE];
} WideVec3;

static inline Vec3 wide_get(const WideVec3 *wide, int k) {
    return vec3(wide->x[k], wide->y[k], wide->z[k]);
}

static inline void wide_set(WideVec3 *wide, int k, Vec3 v) {
    wide->x[k] = v.x, wide->y[k] = v.y, wide->z[k] = v.z;
}

static inline void wide_add(WideVec3 *wide, int k, Vec3 v) {
    wide_set(wide, k, vec3_add(wide_get(wide, k), v));
}

static inline float wide_total(const float values[WIDE]) {
    float quarter[4];
#pragma omp simd
    for (int k = 0; k < 4; k++)
        quarter[k] = (values[k] + values[k + 4]) + (values[k + 8] + values[k + 12]);
    return (quarter[0] + quarter[2]) + (quarter[1] + quarter[3]);
}

static inline Vec3 wide_sum(const WideVec3 *wide) {
    return vec3(wide_total(wide->x), wide_total(wide->y), wide_total(wide->z));
}

/* max(x, 0), without the comparison that would keep a loop scalar. */
static inline float wide_positive(float x) {
    return 0.5f * (x + fabsf(x));
}

/* Springs and torsion angles, with their gradients. Nothing here branches, so a WIDE_FUNCTION's loops may use
 * it. */
#pragma once

#include "protein/wide.h"

typedef struct {
    float energy;
    Vec3 gradient; /* for b; that for a is its opposite */
} Spring;

WIDE_PART Spring spring_of(Vec3 a, Vec3 b, float length, float stiffness) {
    Vec3 apart = vec3_sub(b, a);
    float distance = vec3_length(apart), excess = distance - length;
    return (Spring){stiffness * excess * excess / 2, vec3_scale(apart, stiffness * excess / distance)};
}

/* Three atoms in a line have no torsion, and a gradient without bound that would stop the minimiser. So the
 * square of their plane's normal, about 3 Å⁴ in a sound chain, counts as at least this. */
constexpr float TORSION_LEAST_NORMAL = 0.3f;

typedef struct {
    float cosine, sine;
    Vec3 gradient[4];
} Torsion;

/* In Blondel and Karplus's form. */
WIDE_PART Torsion torsion_of(Vec3 a, Vec3 b, Vec3 c, Vec3 d) {
    Vec3 f = vec3_sub(a, b), g = vec3_sub(b, c), h = vec3_sub(d, c), m = vec3_cross(f, g), n = vec3_cross(h, g);
    float gg = vec3_dot(g, g) + 1e-6f, mm = vec3_dot(m, m) + 1e-6f, nn = vec3_dot(n, n) + 1e-6f;
    float length = sqrtf(gg), scale = 1 / sqrtf(mm * nn);
    Vec3 first = vec3_scale(m, -length / (mm + wide_positive(TORSION_LEAST_NORMAL - mm)));
    Vec3 last = vec3_scale(n, length / (nn + wide_positive(TORSION_LEAST_NORMAL - nn)));
    Vec3 shared = vec3_along(vec3_scale(first, -vec3_dot(f, g) / gg), last, -vec3_dot(h, g) / gg);
    return (Torsion){vec3_dot(m, n) * scale,
                     vec3_dot(m, h) * length * scale,
                     {first, vec3_sub(shared, first), vec3_scale(vec3_add(shared, last), -1), last}};
}

/* atan2 to 5e-7, by a fitted series for the angle from the diagonal. */
WIDE_PART float torsion_angle(float sine, float cosine) {
    float x = fabsf(cosine), y = fabsf(sine), t = (y - x) / (y + x + 1e-30f), s = t * t;
    float rest = -0.132333347f + s * (0.0796234731f + s * (-0.0336040113f + s * 0.00681171579f));
    float from_diagonal = t * (0.999996112f + s * (-0.333173683f + s * (0.198078152f + s * rest)));
    return copysignf(PI / 2 - copysignf(PI / 4 - from_diagonal, cosine), sine);
}

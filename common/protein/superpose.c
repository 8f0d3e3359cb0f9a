/* Horn's method (1987): the best rotation is the quaternion that is the leading eigenvector of a 4 x 4 matrix.
 * As in Theobald's (2005), Newton's steps on the characteristic polynomial find the eigenvalue. */
#include "protein/superpose.h"

#include <stdlib.h>

#include "base/memory.h"

enum { MOST_NEWTON_STEPS = 60 };
static const double NEWTON_TOLERANCE = 1e-7;

Pairs pairs_create(int capacity) {
    float *block = NEW(float, 6 * (size_t)capacity);
    Pairs pairs = {};
    for (size_t axis = 0; axis < 3; axis++) {
        pairs.moving[axis] = block + axis * capacity;
        pairs.fixed[axis] = block + (3 + axis) * capacity;
    }
    return pairs;
}

void pairs_destroy(Pairs *pairs) {
    free(pairs->moving[0]);
    *pairs = (Pairs){};
}

void pairs_add(Pairs *pairs, Vec3 moving, Vec3 fixed) {
    int k = pairs->count++;
    pairs->moving[0][k] = moving.x, pairs->moving[1][k] = moving.y, pairs->moving[2][k] = moving.z;
    pairs->fixed[0][k] = fixed.x, pairs->fixed[1][k] = fixed.y, pairs->fixed[2][k] = fixed.z;
}

Pairs pairs_part(const Pairs *pairs, int first, int count) {
    Pairs part = {.count = count};
    for (int axis = 0; axis < 3; axis++) {
        part.moving[axis] = pairs->moving[axis] + first;
        part.fixed[axis] = pairs->fixed[axis] + first;
    }
    return part;
}

void pairs_of_chains(Pairs *pairs, const Chain *fixed, const Chain *moving, const int *partner) {
    pairs->count = 0;
    for (int i = 0; i < fixed->length; i++)
        if (partner[i] >= 0)
            pairs_add(pairs, moving->residues[partner[i]].atoms[SLOT_CA], fixed->residues[i].atoms[SLOT_CA]);
}

static inline Vec3 point(float *const axes[3], int k) {
    return vec3(axes[0][k], axes[1][k], axes[2][k]);
}

typedef struct {
    Vec3 moving, fixed; /* the centres */
    Vec3 x, y, z;       /* the covariance of each moving axis with the fixed points */
} Moments;

/* The sums are taken about the first pair, so that floats are enough however far away the origin is. */
WIDE_FUNCTION static Moments moments_of(const Pairs *pairs, const float *weights) {
    Vec3 from = point(pairs->moving, 0), to = point(pairs->fixed, 0);
    float total = 0, ax = 0, ay = 0, az = 0, bx = 0, by = 0, bz = 0;
    float xx = 0, xy = 0, xz = 0, yx = 0, yy = 0, yz = 0, zx = 0, zy = 0, zz = 0;
    const float *mx = pairs->moving[0], *my = pairs->moving[1], *mz = pairs->moving[2];
    const float *fx = pairs->fixed[0], *fy = pairs->fixed[1], *fz = pairs->fixed[2];
#pragma omp simd reduction(+ : total, ax, ay, az, bx, by, bz, xx, xy, xz, yx, yy, yz, zx, zy, zz)
    for (int k = 0; k < pairs->count; k++) {
        float w = weights ? weights[k] : 1;
        float x = w * (mx[k] - from.x), y = w * (my[k] - from.y), z = w * (mz[k] - from.z);
        float u = fx[k] - to.x, v = fy[k] - to.y, t = fz[k] - to.z;
        total += w, ax += x, ay += y, az += z, bx += w * u, by += w * v, bz += w * t;
        xx += x * u, xy += x * v, xz += x * t;
        yx += y * u, yy += y * v, yz += y * t;
        zx += z * u, zy += z * v, zz += z * t;
    }
    float share = total > 0 ? 1 / total : 0;
    Vec3 centre = vec3_scale(vec3(bx, by, bz), share);
    return (Moments){vec3_along(from, vec3(ax, ay, az), share), vec3_add(to, centre),
                     vec3_along(vec3(xx, xy, xz), centre, -ax), vec3_along(vec3(yx, yy, yz), centre, -ay),
                     vec3_along(vec3(zx, zy, zz), centre, -az)};
}

static inline double cofactor(double m[4][4], int row, int column) {
    const double *a = m[row == 0], *b = m[1 + (row <= 1)], *c = m[2 + (row <= 2)];
    int i = column == 0, j = 1 + (column <= 1), k = 2 + (column <= 2);
    double minor = a[i] * (b[j] * c[k] - b[k] * c[j]) - a[j] * (b[i] * c[k] - b[k] * c[i]) +
                   a[k] * (b[i] * c[j] - b[j] * c[i]);
    return (row + column) % 2 ? -minor : minor;
}

/* Of a symmetric matrix with no trace. It errs upwards, so that points on a line still get an eigenvector. */
static double largest_eigenvalue(double m[4][4]) {
    double squares = 0, linear = 0, constant = 0;
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        squares += m[i][0] * m[i][0] + m[i][1] * m[i][1] + m[i][2] * m[i][2] + m[i][3] * m[i][3];
        linear -= cofactor(m, i, i);
        constant += m[0][i] * cofactor(m, 0, i);
    }
    double value = sqrt(0.75 * squares); /* none is larger */
    for (int k = 0; k < MOST_NEWTON_STEPS; k++) {
        double square = value * value, slope = (4 * square - squares) * value + linear;
        double height = ((square - squares / 2) * value + linear) * value + constant;
        if (!(slope > 0 && height > NEWTON_TOLERANCE * value * slope))
            break;
        value -= height / slope;
    }
    return value * (1 + NEWTON_TOLERANCE);
}

static Rotation best_rotation(Vec3 x, Vec3 y, Vec3 z) {
    double xx = x.x, yy = y.y, zz = z.z;
    double m[4][4] = {{xx + yy + zz, y.z - z.y, z.x - x.z, x.y - y.x},
                      {y.z - z.y, xx - yy - zz, x.y + y.x, z.x + x.z},
                      {z.x - x.z, x.y + y.x, yy - xx - zz, y.z + z.y},
                      {x.y - y.x, z.x + x.z, y.z + z.y, zz - xx - yy}};
    double value = largest_eigenvalue(m), largest = 0, q[4];
    for (int i = 0; i < 4; i++)
        m[i][i] -= value;
    int row = 0; /* each row of the adjugate is a multiple of the eigenvector */
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        double size = fabs(cofactor(m, i, i));
        row = size > largest ? i : row;
        largest = fmax(size, largest);
    }
    if (!(largest > 0))
        return rotation_of_quaternion(1, vec3(0, 0, 0));
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        q[i] = cofactor(m, row, i) / largest;
    return rotation_of_quaternion((float)q[0], vec3((float)q[1], (float)q[2], (float)q[3]));
}

Motion superpose(const Pairs *pairs, const float *weights) {
    Moments moments = pairs->count ? moments_of(pairs, weights) : (Moments){};
    Rotation rotation = best_rotation(moments.x, moments.y, moments.z);
    return (Motion){rotation, vec3_sub(moments.fixed, rotation_apply(rotation, moments.moving))};
}

WIDE_FUNCTION void superpose_squared_distances(const Pairs *pairs, Motion motion, float *restrict squared) {
    Pairs own = *pairs;
    for (int k = 0; k < own.count; k++) {
        Vec3 apart = vec3_sub(motion_apply(motion, point(own.moving, k)), point(own.fixed, k));
        squared[k] = vec3_dot(apart, apart);
    }
}

float superpose_rmsd(const Pairs *pairs) {
    float *squared = NEW(float, pairs->count);
    superpose_squared_distances(pairs, superpose(pairs, nullptr), squared);
    double sum = 0;
    for (int k = 0; k < pairs->count; k++)
        sum += squared[k];
    free(squared);
    return (float)sqrt(sum / MAX(pairs->count, 1));
}

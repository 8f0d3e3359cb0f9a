/* Points and rotations, in Å. Both the C and the CUDA compiler read this file. */
#pragma once

#include <math.h>

#include "base/common.h"

typedef struct {
    float x, y, z;
} Vec3;

/* A rotation, as the three local axes: the columns of its matrix. */
typedef struct {
    Vec3 x, y, z;
} Rotation;

HOST_DEVICE Vec3 vec3(float x, float y, float z) {
    Vec3 v = {x, y, z};
    return v;
}

HOST_DEVICE Vec3 vec3_load(const float *xyz) {
    return vec3(xyz[0], xyz[1], xyz[2]);
}

HOST_DEVICE void vec3_store(float *xyz, Vec3 v) {
    xyz[0] = v.x, xyz[1] = v.y, xyz[2] = v.z;
}

HOST_DEVICE Vec3 vec3_add(Vec3 a, Vec3 b) {
    return vec3(a.x + b.x, a.y + b.y, a.z + b.z);
}

HOST_DEVICE Vec3 vec3_sub(Vec3 a, Vec3 b) {
    return vec3(a.x - b.x, a.y - b.y, a.z - b.z);
}

HOST_DEVICE Vec3 vec3_scale(Vec3 v, float factor) {
    return vec3(v.x * factor, v.y * factor, v.z * factor);
}

/* a + factor * b */
HOST_DEVICE Vec3 vec3_along(Vec3 a, Vec3 b, float factor) {
    return vec3_add(a, vec3_scale(b, factor));
}

HOST_DEVICE float vec3_dot(Vec3 a, Vec3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

HOST_DEVICE Vec3 vec3_cross(Vec3 a, Vec3 b) {
    return vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

/* Never quite zero, so that it can be divided by. */
HOST_DEVICE float vec3_length(Vec3 v) {
    return sqrtf(vec3_dot(v, v) + 1e-8f);
}

HOST_DEVICE float vec3_distance(Vec3 a, Vec3 b) {
    return vec3_length(vec3_sub(a, b));
}

HOST_DEVICE bool vec3_within(Vec3 a, Vec3 b, float distance) {
    Vec3 apart = vec3_sub(a, b);
    return vec3_dot(apart, apart) < distance * distance;
}

HOST_DEVICE Vec3 vec3_unit(Vec3 v) {
    return vec3_scale(v, 1 / vec3_length(v));
}

/* The part of v at right angles to a unit axis. */
HOST_DEVICE Vec3 vec3_across(Vec3 v, Vec3 axis) {
    return vec3_along(v, axis, -vec3_dot(v, axis));
}

/* The angle at b, in radians. */
HOST_DEVICE float vec3_angle(Vec3 a, Vec3 b, Vec3 c) {
    float cosine = vec3_dot(vec3_unit(vec3_sub(a, b)), vec3_unit(vec3_sub(c, b)));
    return acosf(CLAMP(cosine, -1.0f, 1.0f));
}

/* The torsion about b-c, from -pi to pi, with IUPAC's sign. */
HOST_DEVICE float vec3_dihedral(Vec3 a, Vec3 b, Vec3 c, Vec3 d) {
    Vec3 axis = vec3_unit(vec3_sub(c, b));
    Vec3 u = vec3_across(vec3_sub(a, b), axis), v = vec3_across(vec3_sub(d, c), axis);
    return atan2f(vec3_dot(vec3_cross(axis, u), v), vec3_dot(u, v));
}

/* The point d at `length` from c, with the angle b-c-d and the torsion a-b-c-d in radians. */
HOST_DEVICE Vec3 vec3_place(Vec3 a, Vec3 b, Vec3 c, float length, float angle, float torsion) {
    Vec3 axis = vec3_unit(vec3_sub(c, b)), u = vec3_unit(vec3_across(vec3_sub(a, b), axis));
    Vec3 sideways = vec3_along(vec3_scale(u, cosf(torsion)), vec3_cross(axis, u), sinf(torsion));
    return vec3_along(vec3_along(c, axis, -length * cosf(angle)), sideways, length * sinf(angle));
}

/* From and to nine floats, row by row. */
HOST_DEVICE Rotation rotation_load(const float *m) {
    Rotation r = {{m[0], m[3], m[6]}, {m[1], m[4], m[7]}, {m[2], m[5], m[8]}};
    return r;
}

HOST_DEVICE void rotation_store(float *m, Rotation r) {
    vec3_store(m, vec3(r.x.x, r.y.x, r.z.x));
    vec3_store(m + 3, vec3(r.x.y, r.y.y, r.z.y));
    vec3_store(m + 6, vec3(r.x.z, r.y.z, r.z.z));
}

HOST_DEVICE Vec3 rotation_apply(Rotation r, Vec3 local) {
    return vec3_along(vec3_along(vec3_scale(r.x, local.x), r.y, local.y), r.z, local.z);
}

HOST_DEVICE Vec3 rotation_undo(Rotation r, Vec3 global) {
    return vec3(vec3_dot(r.x, global), vec3_dot(r.y, global), vec3_dot(r.z, global));
}

HOST_DEVICE Rotation rotation_compose(Rotation a, Rotation b) {
    Rotation r = {rotation_apply(a, b.x), rotation_apply(a, b.y), rotation_apply(a, b.z)};
    return r;
}

/* b as seen from a. */
HOST_DEVICE Rotation rotation_relative(Rotation a, Rotation b) {
    Rotation r = {rotation_undo(a, b.x), rotation_undo(a, b.y), rotation_undo(a, b.z)};
    return r;
}

/* The rotation of the quaternion (w, v), which need not be a unit one. */
HOST_DEVICE Rotation rotation_of_quaternion(float w, Vec3 v) {
    float s = 2 / (w * w + vec3_dot(v, v));
    Rotation r = {{1 - s * (v.y * v.y + v.z * v.z), s * (v.x * v.y + w * v.z), s * (v.x * v.z - w * v.y)},
                  {s * (v.x * v.y - w * v.z), 1 - s * (v.x * v.x + v.z * v.z), s * (v.y * v.z + w * v.x)},
                  {s * (v.x * v.z + w * v.y), s * (v.y * v.z - w * v.x), 1 - s * (v.x * v.x + v.y * v.y)}};
    return r;
}

/* A residue's frame: x along CA-C, and N in the xy plane at y > 0. */
HOST_DEVICE Rotation rotation_of_backbone(Vec3 n, Vec3 ca, Vec3 c) {
    Vec3 x = vec3_unit(vec3_sub(c, ca)), y = vec3_unit(vec3_across(vec3_sub(n, ca), x));
    Rotation r = {x, y, vec3_cross(x, y)};
    return r;
}

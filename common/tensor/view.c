#include "tensor/view.h"

static const Tensor BROKEN = {.shape = {-1, -1, -1}};

Tensor view_memory(void *data, Type type, int rows, int columns, int channels) {
    return (Tensor){data, type, {rows, columns, channels}, {(int64_t)columns * channels, channels, 1}};
}

bool view_is_contiguous(Tensor t) {
    int64_t expected = 1;
    for (int axis = AXES - 1; axis >= 0; expected *= t.shape[axis--])
        if (t.shape[axis] > 1 && t.stride[axis] != expected)
            return false;
    return true;
}

Tensor view_permuted(Tensor t, int a, int b, int c) {
    return (Tensor){
        t.data, t.type, {t.shape[a], t.shape[b], t.shape[c]}, {t.stride[a], t.stride[b], t.stride[c]}};
}

Tensor view_transposed(Tensor t) {
    return view_permuted(t, 1, 0, 2);
}

Tensor view_swapped(Tensor t) {
    return view_permuted(t, 0, 2, 1);
}

Tensor view_planes(Tensor t) {
    return view_permuted(t, 2, 0, 1);
}

Tensor view_pixels(Tensor t) {
    return view_permuted(t, 1, 2, 0);
}

Tensor view_slice(Tensor t, int axis, int first, int count) {
    if (!t.data || first < 0 || count < 1 || first + count > t.shape[axis])
        return BROKEN;
    t.data = (char *)t.data + first * t.stride[axis] * (int64_t)array_type_size(t.type);
    t.shape[axis] = count;
    return t;
}

static bool divides(int parts, int size) {
    return parts > 0 && size % parts == 0;
}

Tensor view_chunk(Tensor t, int part, int parts) {
    return divides(parts, t.shape[2]) ? view_slice(t, 2, part * (t.shape[2] / parts), t.shape[2] / parts)
                                      : BROKEN;
}

/* Moves `parts` equal runs of an axis to the first, which had size 1. */
static Tensor split(Tensor t, int axis, int parts) {
    if (t.shape[0] != 1 || !divides(parts, t.shape[axis]))
        return BROKEN;
    t.shape[0] = parts;
    t.shape[axis] /= parts;
    t.stride[0] = t.shape[axis] * t.stride[axis];
    return t;
}

Tensor view_heads(Tensor t, int heads) {
    return split(t, 2, heads);
}

Tensor view_diagonal(Tensor t) {
    if (!divides(t.shape[1], t.shape[2]))
        return BROKEN;
    t.shape[2] /= t.shape[1];
    t.stride[1] += t.shape[2] * t.stride[2];
    return t;
}

Tensor view_flat(Tensor t) {
    if (!t.data || !tensor_rows_merge(t))
        return BROKEN;
    int64_t step = t.shape[1] == 1 ? t.stride[0] : t.stride[1];
    return (Tensor){t.data, t.type, {1, t.shape[0] * t.shape[1], t.shape[2]}, {0, step, t.stride[2]}};
}

Tensor view_grid(Tensor t, int rows) {
    return split(t, 1, rows);
}

Tensor view_reshaped(Tensor t, int rows, int columns, int channels) {
    Tensor reshaped = view_memory(t.data, t.type, rows, columns, channels);
    return t.data && view_is_contiguous(t) && tensor_count(t) == tensor_count(reshaped) ? reshaped : BROKEN;
}

Tensor view_stretched(Tensor t, const int shape[AXES]) {
    for (int axis = 0; axis < AXES; axis++) {
        if (t.shape[axis] != 1 && t.shape[axis] != shape[axis])
            return BROKEN;
        if (t.shape[axis] != shape[axis])
            t.stride[axis] = 0;
        t.shape[axis] = shape[axis];
    }
    return t;
}

Tensor view_by_offset(Tensor table) {
    int length = (table.shape[1] + 1) / 2;
    Tensor t = view_slice(table, 1, length - 1, length);
    if (t.shape[0] != 1 || table.shape[1] % 2 == 0)
        return BROKEN;
    t.shape[0] = length;
    t.stride[0] = -t.stride[1];
    return t;
}

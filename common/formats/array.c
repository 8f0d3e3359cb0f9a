#include "formats/array.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define X(name, bytes) {#name, bytes},
static const struct {
    const char *name;
    size_t size;
} TYPE_TABLE[] = {ARRAY_TYPES(X)};
#undef X

const char *array_type_name(Type type) {
    return TYPE_TABLE[type].name;
}

size_t array_type_size(Type type) {
    return TYPE_TABLE[type].size;
}

bool array_type_is_real(Type type) {
    return type == TYPE_F32 || type == TYPE_F16 || type == TYPE_BF16 || type == TYPE_F64;
}

size_t array_count(const Array *array) {
    size_t count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count *= array->shape[axis];
    return count;
}

size_t array_bytes(const Array *array) {
    return array_count(array) * array_type_size(array->type);
}

bool array_same_shape(const Array *a, const Array *b) {
    return a->rank == b->rank && memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0;
}

const char *array_shape_text(const Array *array, char text[SHAPE_TEXT]) {
    int used = sprintf(text, "[");
    for (int axis = 0; axis < array->rank; axis++)
        used += sprintf(text + used, "%s%lld", axis ? ", " : "", (long long)array->shape[axis]);
    sprintf(text + used, "]");
    return text;
}

typedef union {
    uint32_t bits;
    float value;
} Float;

/* Without branches or subnormal floats, so that a loop over it is vectorised on any processor. */
static inline float from_half(uint16_t half) {
    uint32_t magnitude = half & 0x7fffu;
    uint32_t special = -(uint32_t)(magnitude >= 0x7c00), tiny = -(uint32_t)(magnitude < 0x400);
    Float normal = {(magnitude << 13) + (112u << 23) + (special & 112u << 23)};
    Float subnormal = {.value = (float)(int32_t)magnitude * 0x1p-24f};
    return (Float){(tiny & subnormal.bits) | (~tiny & normal.bits) | (uint32_t)(half & 0x8000) << 16}.value;
}

#define ELEMENT_AS(type)                                                                                       \
    __extension__({                                                                                            \
        type element;                                                                                          \
        memcpy(&element, (const char *)data + index * sizeof element, sizeof element);                         \
        element;                                                                                               \
    })

double array_value(const Array *array, size_t index) {
    const void *data = array->data;
    switch (array->type) {
    case TYPE_F32: return ELEMENT_AS(float);
    case TYPE_F16: return from_half(ELEMENT_AS(uint16_t));
    case TYPE_BF16: return (Float){(uint32_t)ELEMENT_AS(uint16_t) << 16}.value;
    case TYPE_F64: return ELEMENT_AS(double);
    case TYPE_I8: return ELEMENT_AS(int8_t);
    case TYPE_U16: return ELEMENT_AS(uint16_t);
    case TYPE_I16: return ELEMENT_AS(int16_t);
    case TYPE_U32: return ELEMENT_AS(uint32_t);
    case TYPE_I32: return ELEMENT_AS(int32_t);
    case TYPE_U64: return (double)ELEMENT_AS(uint64_t);
    case TYPE_I64: return (double)ELEMENT_AS(int64_t);
    default: return ELEMENT_AS(uint8_t);
    }
}

WIDE_FUNCTION void array_to_floats(const Array *array, size_t first, size_t count, float *restrict out) {
    const void *data = (const char *)array->data + first * array_type_size(array->type);
    if (array->type == TYPE_F32)
        memcpy(out, data, count * sizeof *out);
    else if (array->type == TYPE_F16)
        for (size_t index = 0; index < count; index++)
            out[index] = from_half(ELEMENT_AS(uint16_t));
    else
        for (size_t index = 0; index < count; index++)
            out[index] = (float)array_value(array, first + index);
}

Difference array_difference(const Array *array, const Array *expected) {
    double squared_error = 0, squared_size = 0, largest = 0, unequal = 0;
    size_t count = array_count(array);
    for (size_t k = 0; k < count; k++) {
        double value = array_value(expected, k), difference = fabs(array_value(array, k) - value);
        squared_error += difference * difference;
        squared_size += value * value;
        largest = fmax(largest, difference);
        unequal += difference != 0;
    }
    if (unequal == 0)
        return (Difference){};
    return (Difference){array_type_is_real(expected->type) ? sqrt(squared_error / squared_size)
                                                           : unequal / (double)count,
                        largest};
}

#include "tensor/parameters.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "tensor/bytes.h"
#include "tensor/view.h"

enum { SLAB_BYTES = 32 << 20, ALIGNMENT = 256 };

Parameters parameters_create(Backend *backend, const Record *record) {
    return (Parameters){.backend = backend, .record = record};
}

void parameters_destroy(Parameters *p) {
    for (int k = 0; k < p->slab_count; k++)
        p->backend->release(p->backend, p->slabs[k].block, p->slabs[k].size);
    for (int k = 0; k < p->kept_count; k++)
        free(p->kept[k]);
    free(p->kept);
    free(p->slabs);
    *p = (Parameters){};
}

bool parameters_check(const Parameters *p, Error *error) {
    if (p->failed || p->backend->failed)
        *error = p->backend->failed ? p->backend->error : p->error;
    return !p->failed && !p->backend->failed;
}

void parameters_fail(Parameters *p, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_keep_first(&p->error, &p->failed, format, arguments);
    va_end(arguments);
}

void parameters_enter(Parameters *p, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(p->prefix, sizeof p->prefix, format, arguments);
    va_end(arguments);
}

static const Array *find(const Parameters *p, const char *name, const char *suffix) {
    char *whole = text_format("%s%s%s", p->prefix, name, suffix);
    const Array *array = record_find(p->record, whole);
    free(whole);
    return array;
}

const Array *parameters_array(Parameters *p, const char *name, const char *suffix) {
    const Array *array = find(p, name, suffix);
    if (!array)
        parameters_fail(p, "it has no tensor '%s%s%s'", p->prefix, name, suffix);
    return p->failed ? nullptr : array;
}

bool parameters_has(const Parameters *p, const char *name) {
    return find(p, name, ".weight");
}

int parameters_count(Parameters *p, const char *before, const char *after, int most) {
    for (int count = 0;; count++) {
        char *name = text_format("%s%d", before, count);
        bool found = find(p, name, after);
        if (found && count == most)
            parameters_fail(p, "it has more than %d of '%s%s'", most, p->prefix, before);
        free(name);
        if (!found || count == most)
            return count;
    }
}

int parameters_setting(Parameters *p, const char *key, int otherwise, int most) {
    int64_t value = record_get(p->record, key) ? record_integer(p->record, key, 0) : otherwise;
    if (value < 1 || value > most)
        parameters_fail(p, "'%s' in its metadata is not a number from 1 to %d", key, most);
    return (int)CLAMP(value, 1, most);
}

void *parameters_allocate(Parameters *p, size_t bytes) {
    bytes = ROUND_UP(bytes, ALIGNMENT);
    Slab *slab = p->slab_count ? &p->slabs[p->slab_count - 1] : nullptr;
    if (!slab || slab->used + bytes > slab->size) {
        size_t size = MAX(bytes, SLAB_BYTES);
        char *block =
            size < p->backend->free_memory(p->backend) ? p->backend->allocate(p->backend, size) : nullptr;
        if (!block) {
            parameters_fail(p, "there is no %smemory for its weights", p->backend->on_host ? "" : "GPU ");
            return nullptr;
        }
        slab = APPEND(p->slabs, p->slab_count);
        *slab = (Slab){block, size, 0};
    }
    slab->used += bytes;
    return slab->block + slab->used - bytes;
}

static bool require(Parameters *p, const Array *array, bool fits) {
    char shape[SHAPE_TEXT];
    if (!fits)
        parameters_fail(p, "'%s' is %s %s, which does not fit the network", array->name,
                        array_type_name(array->type), array_shape_text(array, shape));
    return !p->failed;
}

/* A real array of the given ranks, none of whose sides is empty or absurd. */
static const Array *real_array(Parameters *p, const char *name, const char *suffix, int least_rank,
                               int most_rank) {
    const Array *array = parameters_array(p, name, suffix);
    if (!array)
        return nullptr;
    bool fits = array_type_is_real(array->type) && array->rank >= least_rank && array->rank <= most_rank &&
                array_count(array) > 0 && array->shape[0] <= WIDEST_LAYER &&
                array_count(array) / array->shape[0] <= WIDEST_LAYER;
    return require(p, array, fits) ? array : nullptr;
}

static float *floats_of(const Array *array) {
    float *values = NEW(float, array_count(array));
    array_to_floats(array, 0, array_count(array), values);
    return values;
}

static Tensor upload(Parameters *p, const float *values, int rows, int columns) {
    size_t bytes = (size_t)rows * columns * sizeof(float);
    void *data = parameters_allocate(p, bytes);
    if (!data)
        return (Tensor){};
    p->backend->upload(p->backend, data, values, bytes);
    return view_memory(data, TYPE_F32, 1, rows, columns);
}

static Tensor variable_for(const Parameters *p, const Array *array) {
    if (!p->variables)
        return (Tensor){};
    char *name = text_format("%s%s", p->owner ? p->owner : "", array->name);
    Tensor variable = variables_find(p->variables, name);
    free(name);
    return tensor_given(variable) ? variable : variables_find(p->variables, array->name);
}

static Tensor load(Parameters *p, const Array *array, bool transposed) {
    if (!array)
        return (Tensor){};
    Tensor variable = variable_for(p, array);
    if (tensor_given(variable))
        return transposed ? view_swapped(variable) : variable;
    int columns = (int)array->shape[array->rank - 1], rows = (int)(array_count(array) / columns);
    float *values = floats_of(array);
    for (size_t k = 0; transposed && k < array_count(array); k++)
        values[k % columns * rows + k / columns] = (float)array_value(array, k);
    Tensor t = transposed ? upload(p, values, columns, rows) : upload(p, values, rows, columns);
    free(values);
    return t;
}

Tensor parameters_vector(Parameters *p, const char *name, const char *suffix) {
    return load(p, real_array(p, name, suffix, 1, 1), false);
}

Tensor parameters_table(Parameters *p, const char *name) {
    return load(p, real_array(p, name, ".weight", 2, 2), false);
}

Tensor parameters_table_transposed(Parameters *p, const char *name) {
    return load(p, real_array(p, name, ".weight", 2, 2), true);
}

static Tensor bias_of(Parameters *p, const char *name, int count) {
    const Array *array = real_array(p, name, ".bias", 1, 1);
    return load(p, array && require(p, array, array->shape[0] == count) ? array : nullptr, false);
}

Norm parameters_norm(Parameters *p, const char *name) {
    Tensor scale = parameters_vector(p, name, ".weight");
    return (Norm){scale, bias_of(p, name, scale.shape[2])};
}

/* The layer's sizes and bias. A window of one axis runs along the tensors' second. */
static Linear describe(Parameters *p, const char *name) {
    const Array *weight = real_array(p, name, ".weight", 2, 4);
    if (!weight)
        return (Linear){};
    Linear layer = {.outputs = (int)weight->shape[0], .inputs = (int)weight->shape[1], .source = *weight};
    layer.weights = variable_for(p, weight);
    layer.height = weight->rank == 4 ? (int)weight->shape[2] : 1;
    layer.width = weight->rank > 2 ? (int)weight->shape[weight->rank - 1] : 1;
    require(p, weight, layer.height % 2 && layer.width % 2);
    if (find(p, name, ".bias"))
        layer.bias = bias_of(p, name, layer.outputs);
    return layer;
}

Linear parameters_linear(Parameters *p, const char *name) {
    return parameters_pack(p, describe(p, name));
}

Linear parameters_coarse_linear(Parameters *p, const char *name) {
    Linear layer = describe(p, name);
    layer.coarse = !p->differentiable && !p->variables;
    return parameters_pack(p, layer);
}

Linear parameters_flat_linear(Parameters *p, const char *name) {
    const Array *weight = real_array(p, name, ".weight", 2, 4);
    return weight ? parameters_pack(p, (Linear){(int)weight->shape[0],
                                                (int)(array_count(weight) / weight->shape[0]), 1, 1,
                                                .source = *weight})
                  : (Linear){};
}

Linear parameters_linear_part(Parameters *p, const char *name, int first_output, int outputs) {
    Linear layer = describe(p, name);
    if (p->failed || !require(p, &layer.source, first_output + outputs <= layer.outputs))
        return (Linear){};
    layer.source.data = (char *)layer.source.data +
                        (size_t)first_output * linear_depth(&layer) * array_type_size(layer.source.type);
    layer.source.shape[0] = layer.outputs = outputs;
    if (tensor_given(layer.weights))
        layer.weights = view_slice(layer.weights, 1, first_output, outputs);
    if (tensor_given(layer.bias))
        layer.bias = view_slice(layer.bias, 2, first_output, outputs);
    return parameters_pack(p, layer);
}

Linear parameters_symmetric_window(Parameters *p, const char *name) {
    Linear layer = describe(p, name);
    if (p->failed || !require(p, &layer.source, layer.height == layer.width))
        return (Linear){};
    int side = layer.width;
    layer.symmetric = true;
    float *values = floats_of(&layer.source);
    for (float *window = values; window < values + array_count(&layer.source); window += side * side)
        for (int i = 0; i < side; i++)
            for (int j = 0; j < i; j++)
                window[i * side + j] = window[j * side + i] = (window[i * side + j] + window[j * side + i]) / 2;
    layer.source.type = TYPE_F32;
    layer.source.data = values;
    layer = parameters_pack(p, layer);
    free(values);
    return layer;
}

static const void *column_values(Parameters *p, const char *name, const char *suffix, Type type, int outputs) {
    const Array *array = parameters_array(p, name, suffix);
    bool fits = array && require(p, array,
                                 array->type == type && (int64_t)array_count(array) == outputs &&
                                     (uintptr_t)array->data % 4 == 0);
    return fits ? array->data : nullptr;
}

Linear parameters_mapped_linear(Parameters *p, const char *name) {
    const Array *bytes = parameters_has(p, name) ? nullptr : find(p, name, ".bytes");
    if (!bytes) {
        Linear layer = describe(p, name);
        layer.mapped = linear_depth(&layer) == layer.inputs;
        return parameters_pack(p, layer);
    }
    const int64_t *shape = bytes->shape, outputs = shape[0] * BYTES_STRIP, inputs = shape[1] * BYTES_GROUP;
    Array layout = bytes_layout(outputs, inputs);
    bool fits = bytes->type == layout.type && array_same_shape(bytes, &layout) && array_count(bytes);
    if (!require(p, bytes,
                 fits && p->backend->reads_bytes && bytes_can_hold(outputs, inputs) &&
                     MAX(outputs, inputs) <= WIDEST_LAYER))
        return (Linear){};
    Linear layer = {.outputs = (int)outputs, .inputs = (int)inputs, .height = 1, .width = 1, .mapped = true};
    layer.bytes = (ByteMatrix){bytes->data, column_values(p, name, ".scales", TYPE_F32, layer.outputs),
                               column_values(p, name, ".sums", TYPE_I32, layer.outputs)};
    if (find(p, name, ".bias"))
        layer.bias = bias_of(p, name, layer.outputs);
    return p->backend->on_host ? layer : parameters_pack(p, layer);
}

const char *parameters_numbered(char text[NUMBERED_NAME], const char *name, int number) {
    snprintf(text, NUMBERED_NAME, "%s.%d", name, number);
    return text;
}

#include "tensor/variables.h"

#include <stdlib.h>

#include "base/memory.h"
#include "tensor/ops.h"

static size_t room_for(const Array *array) {
    return ROUND_UP(array_count(array), CLEAR_UNIT);
}

/* [outputs, inputs, taps] to [outputs, taps, inputs], or back. */
static void reorder(const Array *array, const float *from, float *to, bool back) {
    size_t count = array_count(array), depth = array->rank > 2 ? count / array->shape[0] : 1;
    size_t inputs = array->rank > 2 ? array->shape[1] : 1, taps = depth / inputs;
    for (size_t first = 0; first < count; first += depth)
        for (size_t input = 0; input < inputs; input++)
            for (size_t tap = 0; tap < taps; tap++) {
                size_t theirs = first + input * taps + tap, ours = first + tap * inputs + input;
                to[back ? theirs : ours] = from[back ? ours : theirs];
            }
}

float *variables_new_block(const Variables *v, Error *error) {
    size_t bytes = v->count * sizeof(float);
    float *block =
        bytes < v->backend->free_memory(v->backend) ? v->backend->allocate(v->backend, bytes) : nullptr;
    if (!block)
        error_set(error, "there is no %smemory to train %zu weights", v->backend->on_host ? "" : "GPU ",
                  v->count);
    return block;
}

void variables_release_block(const Variables *v, float *block) {
    if (block)
        v->backend->release(v->backend, block, v->count * sizeof(float));
}

bool variables_create(Variables *v, Backend *backend, const Record *initial, Error *error) {
    *v = (Variables){.backend = backend};
    for (int k = 0; k < initial->count; k++)
        v->count += room_for(&initial->arrays[k]);
    v->values = variables_new_block(v, error);
    v->gradients = v->values ? variables_new_block(v, error) : nullptr;
    float *place = v->values;
    for (int k = 0; v->gradients && k < initial->count; k++) {
        Array array = initial->arrays[k];
        array.type = TYPE_F32;
        array.data = place;
        record_borrow(&v->arrays, array);
        variables_upload(v, &array, v->values, &initial->arrays[k]);
        place += room_for(&array);
    }
    return v->gradients;
}

void variables_destroy(Variables *v) {
    variables_release_block(v, v->values);
    variables_release_block(v, v->gradients);
    record_destroy(&v->arrays);
    *v = (Variables){};
}

Tensor variables_part(const Variables *v, const Array *variable, float *block) {
    int rows = variable->rank > 1 ? (int)variable->shape[0] : 1;
    return view_memory(block + ((float *)variable->data - v->values), TYPE_F32, 1, rows,
                       (int)(array_count(variable) / rows));
}

Tensor variables_find(const Variables *v, const char *name) {
    const Array *variable = v ? record_find(&v->arrays, name) : nullptr;
    return variable ? variables_part(v, variable, v->values) : (Tensor){};
}

void variables_upload(const Variables *v, const Array *variable, float *block, const Array *from) {
    size_t room = room_for(variable);
    float *floats = NEW(float, 2 * room);
    if (from) {
        array_to_floats(from, 0, array_count(from), floats + room);
        reorder(from, floats + room, floats, false);
    }
    v->backend->upload(v->backend, variables_part(v, variable, block).data, floats, room * sizeof(float));
    free(floats);
}

bool variables_download(const Variables *v, const Array *variable, float *block, const char *name,
                        Record *record, Error *error) {
    Array array = *variable;
    array.name = name;
    float *values = record_add(record, array, error);
    if (!values)
        return false;
    float *floats = NEW(float, array_count(&array));
    v->backend->download(v->backend, floats, variables_part(v, variable, block).data, array_bytes(&array));
    reorder(&array, floats, values, true);
    free(floats);
    return true;
}

/* `weights` is [outputs, taps, inputs]. */
static void pack_from(Context *c, Linear layer, Tensor weights) {
    Tensor ordered = op_contiguous(c, weights.shape[1] == 1 ? view_transposed(weights) : view_swapped(weights));
    layer.source = (Array){.type = TYPE_F32, .rank = 1, .shape = {tensor_count(ordered)}, .data = ordered.data};
    layer.source_on_device = true;
    if (context_is_live(c))
        c->backend->pack(c->backend, &layer);
}

void variables_pack(Context *c, const Linear *layer) {
    Scope scope = context_scope(c);
    int taps = layer->height * layer->width;
    Tensor weights = layer->symmetric ? op_symmetric_window(c, layer->weights, layer) : layer->weights;
    weights = view_reshaped(weights, layer->outputs, taps, layer->inputs);
    pack_from(c, *layer, weights);
    Tensor turned =
        view_slice(view_permuted(weights, 2, 1, 0), 1, taps - 1, 1); /* the window, turned half round */
    turned.shape[1] = taps;
    turned.stride[1] = -turned.stride[1];
    pack_from(c, *layer->transposed, turned);
    context_keep(c, scope, nullptr, 0);
}

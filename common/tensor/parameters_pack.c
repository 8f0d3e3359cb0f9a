/* Gives a layer the back end's own form of its weights and, for training, of their transpose. */
#include <stdlib.h>

#include "base/memory.h"
#include "tensor/parameters.h"

static Linear packed_alone(Parameters *p, Linear layer, bool fills) {
    size_t bytes = p->failed ? 0 : p->backend->packed_size(p->backend, &layer);
    layer.packed = bytes ? parameters_allocate(p, bytes) : nullptr;
    if (layer.packed && fills)
        p->backend->pack(p->backend, &layer);
    if (!layer.mapped)
        layer.source = (Array){};
    return layer;
}

static const Linear *keep(Parameters *p, Linear layer) {
    Linear *copy = *APPEND(p->kept, p->kept_count) = NEW(Linear, 1);
    *copy = layer;
    return copy;
}

/* From the outputs to the inputs, with the window turned half round. */
static Linear transpose(Parameters *p, const Linear *layer, bool fills) {
    Linear back = {layer->inputs, layer->outputs, layer->height, layer->width, .takes_gradients = true};
    size_t taps = (size_t)layer->height * layer->width, count = taps * layer->inputs * layer->outputs;
    float *from = NEW(float, fills ? count : 1), *to = NEW(float, fills ? count : 1);
    array_to_floats(&layer->source, 0, fills ? count : 0, from);
    for (size_t output = 0, k = 0; fills && k < count; output++)
        for (size_t input = 0; input < (size_t)layer->inputs; input++)
            for (size_t tap = taps; tap > 0; tap--)
                to[(input * layer->outputs + output) * taps + tap - 1] = from[k++];
    back.source = (Array){.type = TYPE_F32, .rank = 1, .shape = {(int64_t)count}, .data = to};
    if (linear_depth(&back) > WIDEST_LAYER)
        parameters_fail(p, "'%s' has too many outputs to be trained", layer->source.name);
    back = packed_alone(p, back, fills);
    free(from);
    free(to);
    return back;
}

Linear parameters_pack(Parameters *p, Linear layer) {
    bool constant = !tensor_given(layer.weights);
    layer.mapped = layer.mapped && constant;
    if (!p->failed && (p->differentiable || !constant))
        layer.transposed = keep(p, transpose(p, &layer, constant));
    layer = packed_alone(p, layer, constant);
    return constant ? layer : *keep(p, layer);
}

void parameters_refresh(Context *c, const Parameters *p) {
    for (int k = 0; k < p->kept_count; k++)
        if (tensor_given(p->kept[k]->weights))
            variables_pack(c, p->kept[k]);
}

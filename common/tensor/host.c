#include "tensor/host.h"

#include <string.h>

#include "base/machine.h"
#include "base/memory.h"

static size_t free_memory(Backend *) {
    return machine_free_memory();
}

static void *allocate(Backend *, size_t bytes) {
    return memory_map(bytes);
}

static void release(Backend *, void *block, size_t bytes) {
    memory_unmap(block, bytes);
}

static void copy(Backend *, void *to, const void *from, size_t bytes) {
    memcpy(to, from, bytes);
}

void host_use_memory(Backend *backend) {
    backend->on_host = true;
    backend->free_memory = free_memory;
    backend->allocate = allocate;
    backend->release = release;
    backend->upload = backend->download = copy;
}

void host_layer_row(const Linear *layer, int output, float *row, float *scratch) {
    int depth = linear_depth(layer), taps = layer->height * layer->width;
    array_to_floats(&layer->source, (size_t)output * depth, depth, taps == 1 ? row : scratch);
    for (int tap = 0; taps > 1 && tap < taps; tap++)
        for (int input = 0; input < layer->inputs; input++)
            row[tap * layer->inputs + input] = scratch[input * taps + tap];
}

#include "tensor/plain.h"

#include <stdlib.h>

#include "base/memory.h"
#include "tensor/elements/all.h"
#include "tensor/host.h"

#define X(name, Items, team)                                                                                   \
    static void run_##name(Backend *, const void *items, int rows, int columns) {                              \
        for (int i = 0; i < rows; i++)                                                                         \
            for (int j = 0; j < columns; j++)                                                                  \
                name##_item(items, i, j);                                                                      \
    }
OPERATIONS(X)
#undef X

static void matmul(Backend *, const Matmul *m) {
    for (int n = 0; n < m->out.shape[0]; n++)
        for (int i = 0; i < m->out.shape[1]; i++)
            for (int j = 0; j < m->out.shape[2]; j++) {
                double sum = 0;
                for (int k = 0; k < m->a.shape[2]; k++)
                    sum += (double)tensor_row(&m->a, n, i)[k * m->a.stride[2]] *
                           tensor_row(&m->b, n, k)[j * m->b.stride[2]];
                float *out = tensor_row(&m->out, n, i) + j;
                *out = (float)(m->scale * sum + (m->accumulate ? *out : 0));
            }
}

static size_t packed_size(Backend *, const Linear *layer) {
    return array_count(&layer->source) * sizeof(float);
}

static void pack(Backend *, const Linear *layer) {
    array_to_floats(&layer->source, 0, array_count(&layer->source), layer->packed);
}

static float window_product(const Linear *layer, const Tensor *in, int images, int i, int j, int output) {
    const float *weights = (const float *)layer->packed + (size_t)output * linear_depth(layer);
    int taps = layer->height * layer->width;
    double sum = 0;
    for (int tap = 0; tap < taps; tap++) {
        int row = window_row(i, tap / layer->width - layer->height / 2, in->shape[0] / images),
            column = j + tap % layer->width - layer->width / 2;
        if (row < 0 || column < 0 || column >= in->shape[1])
            continue;
        for (int input = 0; input < layer->inputs; input++)
            sum += (double)weights[input * taps + tap] * tensor_row(in, row, column)[input * in->stride[2]];
    }
    return (float)sum;
}

static void product(Backend *, const Linear *layer, Tensor in, int images, Tensor out) {
    for (int i = 0; i < out.shape[0]; i++)
        for (int j = 0; j < out.shape[1]; j++)
            for (int output = 0; output < layer->outputs; output++)
                tensor_row(&out, i, j)[output * out.stride[2]] =
                    window_product(layer, &in, images, i, j, output);
}

static void destroy(Backend *backend) {
    free(backend);
}

Backend *plain_create() {
    Backend *backend = NEW(Backend, 1);
#define X(name, Items, team) run_##name,
    *backend = (Backend){.name = "plain",
                         .precision = PRECISION_F32,
                         .destroy = destroy,
                         .packed_size = packed_size,
                         .pack = pack,
                         .run = {OPERATIONS(X)},
                         .matmul = matmul,
                         .product = product};
#undef X
    host_use_memory(backend);
    return backend;
}

/* The products that fused.h does not take, by cuBLAS. At mixed precision, convolutions and a language model's
 * layers take halves, and the rest, which wait on memory anyway, TF32. Sums are always in single precision. */
#include <stdlib.h>

#include "base/memory.h"
#include "tensor/bytes.h"
#include "tensor/cuda/fused.h"
#include "tensor/host.h"
#include "tensor/view.h"

enum {
    HALF_ALIGNMENT = 8,  /* elements: tensor cores want rows of whole 16 bytes */
    MOST_ROWS = 1 << 20, /* in one call, so that no matrix nears 2³¹ elements */
};

/* cuBLAS sees a matrix as columns `leading` apart, each contiguous, and may transpose it. */
typedef struct {
    cublasOperation_t operation;
    int leading;
} Layout;

/* A side of 1 may have any stride in a tensor, but cuBLAS still wants `leading` to span a column. */
static Layout layout_of(Tensor t) {
    int rows = t.shape[1], columns = t.shape[2];
    if (tensor_runs_along(t, 1) && (columns == 1 || t.stride[2] >= rows))
        return (Layout){CUBLAS_OP_N, columns == 1 ? rows : (int)t.stride[2]};
    return (Layout){CUBLAS_OP_T, rows == 1 ? columns : (int)t.stride[1]};
}

static void multiply(Gpu *gpu, Matmul m) {
    if (layout_of(m.out).operation == CUBLAS_OP_T) /* a result cannot be transposed, but (a b)ᵀ = bᵀ aᵀ */
        m = (Matmul){view_swapped(m.b), view_swapped(m.a), view_swapped(m.out), m.scale, m.accumulate};
    Layout a = layout_of(m.a), b = layout_of(m.b), out = layout_of(m.out);
    bool half = m.a.type == TYPE_F16, tf32 = !half && gpu->table.precision == PRECISION_MIXED;
    cudaDataType type = half ? CUDA_R_16F : CUDA_R_32F;
    float keep = m.accumulate ? 1 : 0;
    gpu_check_blas(gpu,
                   cublasGemmStridedBatchedEx(
                       gpu->blas, a.operation, b.operation, m.out.shape[1], m.out.shape[2], m.a.shape[2],
                       &m.scale, m.a.data, type, a.leading, m.a.stride[0], m.b.data, type, b.leading,
                       m.b.stride[0], &keep, m.out.data, CUDA_R_32F, out.leading, m.out.stride[0],
                       m.out.shape[0], tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
                       CUBLAS_GEMM_DEFAULT),
                   "a product");
}

static void matmul(Backend *backend, const Matmul *m) {
    multiply((Gpu *)backend, *m);
}

static bool has_window(const Linear *layer) {
    return linear_depth(layer) > layer->inputs;
}

/* [1, outputs, depth], each row in the order of a window's pixels. */
static Tensor weights_of(const Backend *backend, const Linear *layer) {
    bool half = backend->precision == PRECISION_MIXED && (layer->mapped || has_window(layer)) &&
                !layer->takes_gradients && linear_depth(layer) % HALF_ALIGNMENT == 0;
    return view_memory(layer->packed, half ? TYPE_F16 : TYPE_F32, 1, layer->outputs, linear_depth(layer));
}

static size_t packed_size(Backend *backend, const Linear *layer) {
    if (fused_takes_layer(backend, layer))
        return fused_packed_halves(layer->outputs, layer->inputs, layer->height * layer->width) *
               sizeof(uint16_t);
    Tensor weights = weights_of(backend, layer);
    return tensor_count(weights) * array_type_size(weights.type);
}

static void pack_fused(Gpu *gpu, const Linear *layer) {
    Tensor source = view_memory(layer->source_on_device ? layer->source.data : gpu->staging, TYPE_F32,
                                layer->outputs, layer->inputs, layer->height * layer->width);
    if (!layer->source_on_device) {
        float *values = NEW(float, tensor_count(source));
        array_to_floats(&layer->source, 0, tensor_count(source), values);
        gpu->table.upload(&gpu->table, source.data, values, tensor_count(source) * sizeof(float));
        free(values);
    }
    fused_pack(gpu, source, layer->packed);
}

static void pack_bytes(Gpu *gpu, const Linear *layer) {
    Backend *backend = &gpu->table;
    size_t inputs = layer->inputs;
    int step = (int)(STAGING_BYTES / (inputs + sizeof(float)) / BYTES_STRIP * BYTES_STRIP);
    for (int first = 0; first < layer->outputs; first += step) {
        int count = MIN(step, layer->outputs - first);
        char *scales = gpu->staging + count * inputs;
        backend->upload(backend, gpu->staging, layer->bytes.values + first * inputs, count * inputs);
        backend->upload(backend, scales, layer->bytes.scales + first, count * sizeof(float));
        RestoreItems items = {view_slice(weights_of(backend, layer), 1, first, count).data,
                              {(int8_t *)gpu->staging, .scales = (float *)scales},
                              layer->inputs};
        gpu_restore(gpu, &items, count);
    }
}

/* Rows go up as floats, and the GPU rounds them. */
static void pack_rows(Gpu *gpu, const Linear *layer) {
    Backend *backend = &gpu->table;
    Tensor weights = weights_of(backend, layer);
    size_t depth = linear_depth(layer);
    if (layer->source_on_device) {
        int taps = layer->height * layer->width;
        Tensor source =
            view_swapped(view_memory(layer->source.data, TYPE_F32, layer->outputs, layer->inputs, taps));
        gpu_stage(
            gpu,
            &(StageItems){weights.data, weights.type == TYPE_F16, source, .images = 1, .height = 1, .width = 1},
            layer->outputs * taps);
        return;
    }
    int step = (int)MIN((size_t)layer->outputs, STAGING_BYTES / sizeof(float) / depth);
    bool ready = layer->source.type == TYPE_F32 && !has_window(layer);
    float *rows = ready ? nullptr : NEW(float, (step + 1) * depth);
    for (int first = 0; first < layer->outputs; first += step) {
        int count = MIN(step, layer->outputs - first);
        for (int row = 0; !ready && row < count; row++)
            host_layer_row(layer, first + row, rows + row * depth, rows + step * depth);
        const void *from = ready ? (char *)layer->source.data + first * depth * sizeof(float) : (void *)rows;
        backend->upload(backend, gpu->staging, from, count * depth * sizeof(float));
        StageItems items = {view_slice(weights, 1, first, count).data,
                            weights.type == TYPE_F16,
                            view_memory(gpu->staging, TYPE_F32, 1, count, (int)depth),
                            .images = 1,
                            .height = 1,
                            .width = 1};
        gpu_stage(gpu, &items, count);
    }
    free(rows);
}

static void pack(Backend *backend, const Linear *layer) {
    (fused_takes_layer(backend, layer) ? pack_fused
     : layer->bytes.values             ? pack_bytes
                                       : pack_rows)((Gpu *)backend, layer);
}

static void product(Backend *backend, const Linear *layer, Tensor in, int images, Tensor out) {
    Gpu *gpu = (Gpu *)backend;
    if (fused_takes_layer(backend, layer)) {
        Linear bare = *layer;
        bare.bias = (Tensor){};
        fused_dense(backend, &(Dense){{in}, .layer = &bare, .images = images}, out);
        return;
    }
    Tensor weights = weights_of(backend, layer);
    bool staged = weights.type == TYPE_F16 || has_window(layer);
    int total = out.shape[0] * out.shape[1], depth = linear_depth(layer);
    int most = staged ? (int)MIN(STAGING_BYTES / array_type_size(weights.type) / depth, MOST_ROWS) : MOST_ROWS;
    most -= most % HALF_ALIGNMENT;
    for (int first = 0; first < total; first += most) {
        int count = MIN(most, total - first);
        Tensor rows = staged ? view_memory(gpu->staging, weights.type, 1, count, depth)
                             : view_slice(view_flat(in), 1, first, count);
        if (staged)
            gpu_stage(gpu,
                      &(StageItems){gpu->staging, weights.type == TYPE_F16, in, images, first, layer->height,
                                    layer->width},
                      count);
        multiply(gpu, (Matmul){rows, view_swapped(weights), view_slice(view_flat(out), 1, first, count),
                               .scale = 1});
    }
}

void gpu_install_products(Backend *table) {
    table->matmul = matmul;
    table->packed_size = packed_size;
    table->pack = pack;
    table->product = product;
    table->dense = fused_dense;
    table->fuses_dense = fused_takes;
}

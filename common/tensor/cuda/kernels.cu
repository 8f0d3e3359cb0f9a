/* The operations of operations.h as kernels: a warp for each ROW item, and a thread for each POINT item. */
#include <cuda_fp16.h>

#include "tensor/cuda/gpu.h"

#define LANES_WARP
#include "tensor/elements/all.h"

enum { BLOCK_THREADS = 256, TEAM_ROW = LANES, TEAM_POINT = 1 };

template <typename Items> using Item = void (*)(const Items *, int, int);

/* The lanes of a team share an item, so they leave together, as the shuffles need. */
template <typename Items, Item<Items> item, int team>
static __global__ void __launch_bounds__(BLOCK_THREADS)
    kernel(const __grid_constant__ Items items, unsigned count, unsigned columns) {
    unsigned index = blockIdx.x * (BLOCK_THREADS / team) + threadIdx.x / team;
    if (index < count)
        item(&items, (int)(index / columns), (int)(index % columns));
}

template <typename Items, Item<Items> item, int team>
static void launch(Backend *backend, const void *items, int rows, int columns) {
    Gpu *gpu = (Gpu *)backend;
    uint64_t total = (uint64_t)rows * columns;
    unsigned count = (unsigned)total, width = columns;
    void *arguments[] = {(void *)items, &count, &width};
    dim3 blocks((unsigned)DIVIDE_UP(total, BLOCK_THREADS / team)), threads(BLOCK_THREADS);
    gpu_check(gpu,
              total > INT32_MAX
                  ? cudaErrorInvalidConfiguration
                  : cudaLaunchKernel(kernel<Items, item, team>, blocks, threads, arguments, 0, gpu->stream),
              "a kernel");
}

void gpu_install_kernels(Backend *table) {
#define X(name, Items, team) table->run[OPERATION_##name] = launch<Items, name##_item, TEAM_##team>;
    OPERATIONS(X)
#undef X
}

#define LARGEST_HALF 65504.0f

/* Item (i, j) is tap j of the ith row. */
ELEMENT void stage_item(const StageItems *a, int i, int j) {
    int pixel = a->first + i, columns = a->in.shape[1], channels = a->in.shape[2];
    int row = window_row(pixel / columns, j / a->width - a->height / 2, a->in.shape[0] / a->images),
        column = pixel % columns + j % a->width - a->width / 2;
    bool inside = row >= 0 && column >= 0 && column < columns;
    int64_t start = ((int64_t)i * a->height * a->width + j) * channels;
    for (int k = lane_number(); k < channels; k += LANES) {
        float x = inside ? tensor_row(&a->in, row, column)[k * a->in.stride[2]] : 0;
        if (a->half)
            ((__half *)a->out)[start + k] = __float2half_rn(x > LARGEST_HALF    ? LARGEST_HALF
                                                            : x < -LARGEST_HALF ? -LARGEST_HALF
                                                                                : x);
        else
            ((float *)a->out)[start + k] = x;
    }
}

void gpu_stage(Gpu *gpu, const StageItems *items, int rows) {
    launch<StageItems, stage_item, TEAM_ROW>(&gpu->table, items, rows, items->height * items->width);
}

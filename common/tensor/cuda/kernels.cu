/* The operations of operations.h as kernels: a warp for each ROW item, and a thread for each POINT item. */
#include <cuda_fp16.h>

#include "tensor/cuda/gpu.h"

#define LANES_WARP
#include "tensor/elements/all.h"

enum { BLOCK_THREADS = 256, TEAM_ROW = LANES, TEAM_POINT = 1 };

/* A warp's steps along a row wait for each other's memory, and a language model has too few rows to hide that.
 * So where the channels are independent, a warp takes only a piece of a row. */
enum { PIECE = 4 * LANES };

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

/* Item (i, j) is a piece of a row: j counts the pieces of each column in turn. */
ELEMENT void blend_piece_item(const BlendItems *a, int i, int j) {
    int channels = a->out.shape[2], pieces = DIVIDE_UP(channels, PIECE), first = j % pieces * PIECE;
    blend_piece(a, i, j / pieces, first, MIN(first + PIECE, channels));
}

static void launch_blend(Backend *backend, const void *items, int rows, int columns) {
    int64_t pieces = (int64_t)columns * DIVIDE_UP(((const BlendItems *)items)->out.shape[2], PIECE);
    if (pieces == columns || rows * pieces > INT32_MAX)
        launch<BlendItems, blend_item, TEAM_ROW>(backend, items, rows, columns);
    else
        launch<BlendItems, blend_piece_item, TEAM_ROW>(backend, items, rows, (int)pieces);
}

void gpu_install_kernels(Backend *table) {
#define X(name, Items, team) table->run[OPERATION_##name] = launch<Items, name##_item, TEAM_##team>;
    OPERATIONS(X)
#undef X
    table->run[OPERATION_blend] = launch_blend;
}

/* Reads all of a piece before it writes any, so that the reads overlap. `in` is NULL beyond the edge. */
ELEMENT void stage_piece(const StageItems *a, const float *in, int64_t place, int count) {
    float values[PIECE / LANES];
    for (int n = 0, k = lane_number(); n < PIECE / LANES; n++, k += LANES)
        values[n] = in && k < count ? in[k * a->in.stride[2]] : 0;
    for (int n = 0, k = lane_number(); n < PIECE / LANES; n++, k += LANES)
        if (k < count && a->half)
            ((__half *)a->out)[place + k] = __float2half_rn(values[n] > LARGEST_HALF    ? LARGEST_HALF
                                                            : values[n] < -LARGEST_HALF ? -LARGEST_HALF
                                                                                        : values[n]);
        else if (k < count)
            ((float *)a->out)[place + k] = values[n];
}

/* Item (i, j) is piece j of each of the ith row's taps. Finding a pixel takes more instructions than moving it.
 */
ELEMENT void stage_item(const StageItems *a, int i, int j) {
    int pixel = a->first + i, columns = a->in.shape[1], channels = a->in.shape[2], first = j * PIECE;
    int middle = pixel / columns, left = pixel % columns - a->width / 2,
        image_rows = a->in.shape[0] / a->images;
    int64_t place = (int64_t)i * a->height * a->width * channels + first;
    for (int down = 0; down < a->height; down++) {
        int row = window_row(middle, down - a->height / 2, image_rows);
        for (int column = left; column < left + a->width; column++, place += channels) {
            bool inside = row >= 0 && column >= 0 && column < columns;
            stage_piece(a, inside ? tensor_row(&a->in, row, column) + first * a->in.stride[2] : NULL, place,
                        channels - first);
        }
    }
}

void gpu_stage(Gpu *gpu, const StageItems *items, int rows) {
    launch<StageItems, stage_item, TEAM_ROW>(&gpu->table, items, rows, DIVIDE_UP(items->in.shape[2], PIECE));
}

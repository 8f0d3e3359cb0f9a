/* The operations of operations.h as kernels: a warp for each ROW item, and a thread for each POINT item. */
#include "tensor/bytes.h"
#include "tensor/cuda/cores.h"
#include "tensor/cuda/launch.h"

#define LANES_WARP
#include "tensor/elements/all.h"

constexpr int BLOCK_THREADS = 256, TEAM_ROW = LANES, TEAM_POINT = 1;

/* A warp's steps along a row wait for each other's memory, and a language model has too few rows to hide that.
 * So where the channels are independent, a warp takes only a piece of a row. */
constexpr int WARPS_TO_FILL = 64; /* a processor */
constexpr int PIECE = 4 * LANES;  /* of a row that is staged */

template <typename Items> using Item = void (*)(const Items *, int, int);

/* The lanes of a team share an item, so they leave together, as the shuffles need. */
template <typename Items, Item<Items> item, int team>
static __global__ void __launch_bounds__(BLOCK_THREADS)
    kernel(const __grid_constant__ Items items, unsigned count, unsigned columns) {
    await_earlier_kernels();
    unsigned index = blockIdx.x * (BLOCK_THREADS / team) + threadIdx.x / team;
    if (index < count)
        item(&items, (int)(index / columns), (int)(index % columns));
}

template <typename Items, Item<Items> item, int team>
static void run(Backend *backend, const void *items, int rows, int columns) {
    Gpu *gpu = (Gpu *)backend;
    uint64_t total = (uint64_t)rows * columns;
    if (gpu_check(gpu, total > INT32_MAX ? cudaErrorInvalidConfiguration : cudaSuccess, "a kernel"))
        launch<kernel<Items, item, team>>(gpu, Grid{DIVIDE_UP(total, BLOCK_THREADS / team), BLOCK_THREADS, 0},
                                          *(const Items *)items, (unsigned)total, (unsigned)columns);
}

template <typename Items> using Piece = void (*)(const Items *, int, int, int, int);

template <typename Items> struct InPieces {
    Items items;
    int channels, pieces, size;
};

/* Item (i, j) is a piece of a row: j counts the pieces of each column in turn. */
template <typename Items, Piece<Items> piece> ELEMENT void piece_item(const InPieces<Items> *a, int i, int j) {
    int first = (unsigned)j % a->pieces * a->size;
    piece(&a->items, i, (unsigned)j / a->pieces, first, MIN(first + a->size, a->channels));
}

/* For an operation whose rows are as long as those of the tensor `rows_of`. */
template <typename Items, Piece<Items> piece, Tensor Items::*rows_of>
static void run_in_pieces(Backend *backend, const void *given, int rows, int columns) {
    const Items *items = (const Items *)given;
    int channels = (items->*rows_of).shape[2], steps = DIVIDE_UP(channels, LANES);
    int wanted = DIVIDE_UP(WARPS_TO_FILL * ((Gpu *)backend)->processors, (int64_t)rows * columns);
    int size = DIVIDE_UP(steps, MIN(wanted, steps)) * LANES;
    InPieces<Items> split = {*items, channels, DIVIDE_UP(channels, size), size};
    run<InPieces<Items>, piece_item<Items, piece>, TEAM_ROW>(backend, &split, rows, columns * split.pieces);
}

void gpu_install_kernels(Backend *table) {
#define X(name, Items, team) table->run[OPERATION_##name] = run<Items, name##_item, TEAM_##team>;
    OPERATIONS(X)
#undef X
    table->run[OPERATION_blend] = run_in_pieces<BlendItems, blend_piece, &BlendItems::out>;
    table->run[OPERATION_shorten_paths] = run_in_pieces<TraceItems, shorten_paths_piece, &TraceItems::targets>;
    table->run[OPERATION_eliminate] = run_in_pieces<TraceItems, eliminate_piece, &TraceItems::matrix>;
}

/* Reads all of a piece before it writes any, so that the reads overlap. `in` is nullptr beyond the edge. */
ELEMENT void stage_piece(const StageItems *a, const float *in, int64_t place, int count) {
    float values[PIECE / LANES];
    for (int n = 0, k = lane_number(); n < PIECE / LANES; n++, k += LANES)
        values[n] = in && k < count ? in[k * a->in.stride[2]] : 0;
    for (int n = 0, k = lane_number(); n < PIECE / LANES; n++, k += LANES)
        if (k < count && a->half)
            ((__half *)a->out)[place + k] = half_of(values[n]);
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
            stage_piece(a, inside ? tensor_row(&a->in, row, column) + first * a->in.stride[2] : nullptr, place,
                        channels - first);
        }
    }
}

void gpu_stage(Gpu *gpu, const StageItems *items, int rows) {
    run<StageItems, stage_item, TEAM_ROW>(&gpu->table, items, rows, DIVIDE_UP(items->in.shape[2], PIECE));
}

/* Item (i, j) is the channels of output i that are mixed with channel j. The transform is its own inverse. */
ELEMENT void restore_item(const RestoreItems *a, int i, int j) {
    int apart = a->inputs / BYTES_MIXED;
    float x[BYTES_MIXED];
    for (int k = 0; k < BYTES_MIXED; k++)
        x[k] = a->in.values[bytes_place(i, j + k * apart, a->inputs)];
    bytes_turn(x, x, BYTES_MIXED);
    for (int k = 0; k < BYTES_MIXED; k++)
        ((__half *)a->out)[(size_t)i * a->inputs + j + k * apart] = half_of(x[k] * a->in.scales[i]);
}

void gpu_restore(Gpu *gpu, const RestoreItems *items, int outputs) {
    run<RestoreItems, restore_item, TEAM_POINT>(&gpu->table, items, outputs, items->inputs / BYTES_MIXED);
}

/* Products of two tensors, and attention, which is two of them with a softmax between. */
#include "tensor/cpu/kernels.h"
#include "tensor/view.h"

enum {
    DEEPEST = 4096,         /* a longer sum is taken in parts */
    PACKED_BYTES = 1 << 19, /* the columns that a thread packs at a time: half of a core's cache */
    MOST_COLUMNS = 1024,
    SHORTEST_ROUNDED = 32, /* below this on any side, rounding to shorts costs more than it saves */
};

static Tensor matrix_of(Tensor batch, int n) {
    return view_slice(batch, 0, n, 1);
}

/* Packs the rows of a[0]. */
static void pack_matrix(Rows rows, Tensor a, Scratch scratch) {
    if (tensor_runs_along(a, 2)) {
        rows_pack(rows, a.data, a.stride[1], a.shape[1], scratch);
        return;
    }
    Tile x = tile_create(&scratch, a.shape[1], a.shape[2]);
    transpose_into(x.values, x.stride, a.data, a.stride[2], a.shape[2], a.shape[1]);
    rows_pack(rows, x.values, x.stride, x.count, scratch);
}

static void store(Tile y, Tensor out, float scale, bool accumulate) {
    for (int row = 0; row < y.count; row++) {
        float *to = tensor_row(&out, 0, row);
        for (int k = 0; k < y.channels; k += LANES) {
            Lanes x = scale * lanes_read(tile_row(y, row) + k);
            lanes_store(to + k, y.channels - k, accumulate ? x + lanes_load(to + k, y.channels - k) : x);
        }
    }
}

/* One matrix, whose columns fit the cache. */
static void multiply_block(const Matmul *m, Format format, Scratch scratch) {
    Columns columns = columns_of_matrix(&scratch, format, m->b);
    Rows rows = rows_create(&scratch, format, TILE, columns.depth);
    Tile y = tile_create(&scratch, TILE, columns.count);
    for (int first = 0; first < m->a.shape[1]; first += TILE) {
        y.count = MIN(TILE, m->a.shape[1] - first);
        pack_matrix(rows, view_slice(m->a, 1, first, y.count), scratch);
        multiply(scratch.cpu, rows, columns, NULL, y, (Ahead){0});
        store(y, view_slice(m->out, 1, first, y.count), m->scale, m->accumulate);
    }
}

/* The size of the parts that split `count` evenly, none larger than `most`, in whole `unit`s. */
static int part_size(int count, int most, int unit) {
    return ROUND_UP(DIVIDE_UP(count, DIVIDE_UP(count, MAX(most, 1))), unit);
}

/* Splits the rows as far as it takes to keep every thread busy. */
static int row_part(const Cpu *cpu, int rows, int64_t other_tasks) {
    return part_size(rows, DIVIDE_UP(rows, (int)DIVIDE_UP(4 * cpu->threads, other_tasks)), TILE);
}

void kernels_matmul(Backend *backend, const Matmul *m) {
    const Cpu *cpu = (Cpu *)backend;
    int batch = m->out.shape[0], rows = m->out.shape[1], columns = m->out.shape[2], depth = m->a.shape[2];
    Format format = MIN(rows, MIN(columns, depth)) < SHORTEST_ROUNDED ? FORMAT_FLOAT : format_of(cpu);
    int deep = part_size(depth, DEEPEST, STRIP);
    int wide = part_size(columns, MIN((PACKED_BYTES / 4 << format) / deep, MOST_COLUMNS), PANEL);
    int tall = row_part(cpu, rows, (int64_t)batch * DIVIDE_UP(columns, wide));
#pragma omp parallel for num_threads(cpu->threads) collapse(3) schedule(guided)
    for (int n = 0; n < batch; n++)
        for (int column = 0; column < columns; column += wide)
            for (int row = 0; row < rows; row += tall)
                for (int k = 0; k < depth; k += deep) {
                    int height = MIN(tall, rows - row), width = MIN(wide, columns - column),
                        length = MIN(deep, depth - k);
                    Matmul block = {
                        view_slice(view_slice(matrix_of(m->a, n), 1, row, height), 2, k, length),
                        view_slice(view_slice(matrix_of(m->b, n), 1, k, length), 2, column, width),
                        view_slice(view_slice(matrix_of(m->out, n), 1, row, height), 2, column, width),
                        m->scale, m->accumulate || k > 0};
                    multiply_block(&block, format, scratch_of_thread(cpu));
                }
}

/* One head, for `count` queries from `first`. The scores never leave the cache. */
static void attend(const Attention *a, int head, int first, int count, Scratch scratch) {
    Format format = format_of(scratch.cpu);
    int keys = a->key.shape[1], size = a->key.shape[2];
    Columns key = columns_of_matrix(&scratch, format, view_swapped(matrix_of(a->key, head)));
    Columns value = columns_of_matrix(&scratch, format, matrix_of(a->value, head));
    Rows queries = rows_create(&scratch, format, TILE, size),
         weights = rows_create(&scratch, format, TILE, keys);
    Tile scores = tile_create(&scratch, TILE, keys), y = tile_create(&scratch, TILE, size);
    for (int row = first; row < first + count; row += TILE) {
        scores.count = y.count = MIN(TILE, first + count - row);
        rows_pack(queries, tensor_row(&a->query, head, row), a->query.stride[1], y.count, scratch);
        multiply(scratch.cpu, queries, key, NULL, scores, (Ahead){0});
        for (int r = 0; r < y.count; r++) {
            float *p = tile_row(scores, r);
            softmax_row(p, p, keys, 1 / sqrtf((float)size));
            for (int k = 0; a->roots.data && k < keys; k += LANES)
                lanes_store(tensor_row(&a->roots, head, row + r) + k, keys - k,
                            lanes_sqrt(lanes_load(p + k, keys - k)));
        }
        rows_pack(weights, scores.values, scores.stride, y.count, scratch);
        multiply(scratch.cpu, weights, value, NULL, y, (Ahead){0});
        store(y, view_slice(matrix_of(a->out, head), 1, row, y.count), 1, false);
    }
}

void kernels_attention(Backend *backend, const Attention *a) {
    const Cpu *cpu = (Cpu *)backend;
    int heads = a->query.shape[0], queries = a->query.shape[1], tall = row_part(cpu, queries, heads);
#pragma omp parallel for num_threads(cpu->threads) collapse(2) schedule(dynamic)
    for (int head = 0; head < heads; head++)
        for (int first = 0; first < queries; first += tall)
            attend(a, head, first, MIN(tall, queries - first), scratch_of_thread(cpu));
}

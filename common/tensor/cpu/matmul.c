/* Products of two tensors, and attention, which is two of them with a softmax between. */
#include "tensor/cpu/kernels.h"
#include "tensor/cpu/turns.h"
#include "tensor/view.h"

enum {
    DEEPEST = 4096,         /* a longer sum is taken in parts */
    PACKED_BYTES = 1 << 21, /* the columns that a thread packs at a time: about its share of the last cache */
    MOST_COLUMNS = 1024,
    SHORTEST_ROUNDED = 32, /* below this on any side, rounding to shorts costs more than it saves */
};

static Tensor matrix_of(Tensor batch, int n) {
    return view_slice(batch, 0, n, 1);
}

/* Packs `count` rows of a[0], from `first`. */
static void pack_matrix(Rows rows, const Tensor *a, int first, int count, Scratch scratch) {
    if (tensor_runs_along(*a, 2)) {
        rows_pack(rows, tensor_row(a, 0, first), a->stride[1], count, scratch);
        return;
    }
    Tile x = tile_create(&scratch, count, a->shape[2]);
    transpose_into(x.values, x.stride, tensor_row(a, 0, first), a->stride[2], a->shape[2], count);
    rows_pack(rows, x.values, x.stride, x.count, scratch);
}

static void store(Tile y, float *to, ptrdiff_t stride, float scale, bool accumulate) {
    for (int row = 0; row < y.count; row++, to += stride)
        EACH_VECTOR(k, left, y.channels, {
            Lanes x = scale * lanes_read(tile_row(y, row) + k);
            lanes_store(to + k, left, accumulate ? x + lanes_load(to + k, left) : x);
        })
}

/* One matrix, whose columns fit the cache. Each tile fetches the next, and its share of the next block's
 * columns. */
static void multiply_block(const Matmul *m, const Matmul *next, Format format, Scratch scratch) {
    Columns columns = columns_of_matrix(&scratch, format, m->b);
    Rows rows = rows_create(&scratch, format, TILE, columns.depth);
    Tile y = tile_create(&scratch, TILE, columns.count);
    Tensor coming = tensor_runs_along(next->b, 1) ? view_swapped(next->b) : next->b;
    int count = m->a.shape[1], share = DIVIDE_UP(coming.shape[1], DIVIDE_UP(count, TILE));
    for (int first = 0; first < count; first += TILE) {
        y.count = MIN(TILE, count - first);
        Fetch fetch;
        fetch_clear(&fetch);
        fetch_result(&fetch, &m->out, 0, first, TILE);
        fetch_matrix(&fetch, first + TILE < count ? &m->a : &next->a, 0,
                     first + TILE < count ? first + TILE : 0, TILE);
        fetch_matrix(&fetch, &coming, 0, first / TILE * share, share);
        pack_matrix(rows, &m->a, first, y.count, scratch);
        multiply(scratch.cpu, rows, columns, nullptr, y, (Ahead){.fetch = &fetch});
        store(y, tensor_row(&m->out, 0, first), m->out.stride[1], m->scale, m->accumulate);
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

/* How a product is cut into blocks. A task is all the blocks along the depth. */
typedef struct {
    const Matmul *m;
    int tall, wide, deep;
    int down, across; /* the blocks of one matrix */
} Cuts;

static Tensor part_of(Tensor t, int n, int row, int rows, int column, int columns) {
    t.data = tensor_row(&t, n, row) + column * t.stride[2];
    t.shape[0] = 1, t.shape[1] = MIN(rows, t.shape[1] - row), t.shape[2] = MIN(columns, t.shape[2] - column);
    return t;
}

static Matmul block_of(const Cuts *cuts, int task, int k) {
    const Matmul *m = cuts->m;
    int n = task / cuts->down / cuts->across, row = task % cuts->down * cuts->tall;
    int column = task / cuts->down % cuts->across * cuts->wide;
    return (Matmul){part_of(m->a, n, row, cuts->tall, k, cuts->deep),
                    part_of(m->b, n, k, cuts->deep, column, cuts->wide),
                    part_of(m->out, n, row, cuts->tall, column, cuts->wide), m->scale, m->accumulate || k > 0};
}

void kernels_matmul(Backend *backend, const Matmul *m) {
    const Cpu *cpu = (Cpu *)backend;
    int batch = m->out.shape[0], rows = m->out.shape[1], columns = m->out.shape[2], depth = m->a.shape[2];
    Format format = MIN(rows, MIN(columns, depth)) < SHORTEST_ROUNDED ? FORMAT_FLOAT : format_of(cpu);
    Cuts cuts = {m, .deep = part_size(depth, DEEPEST, STRIP)};
    cuts.wide = part_size(columns, MIN((PACKED_BYTES / 4 << format) / cuts.deep, MOST_COLUMNS), PANEL);
    cuts.across = DIVIDE_UP(columns, cuts.wide);
    cuts.tall = row_part(cpu, rows, (int64_t)batch * cuts.across);
    cuts.down = DIVIDE_UP(rows, cuts.tall);
    int tasks = batch * cuts.across * cuts.down;
    Scratch shared = scratch_shared(cpu);
    Turns turns = turns_create(&shared, tasks);
#pragma omp parallel num_threads(cpu->threads) if (tasks > 1) firstprivate(turns)
    for (int task; (task = turns_take(&turns)) >= 0;)
        for (int k = 0; k < depth; k += cuts.deep) {
            Matmul block = block_of(&cuts, task, k);
            Matmul next = k + cuts.deep < depth ? block_of(&cuts, task, k + cuts.deep)
                          : task + 1 < tasks    ? block_of(&cuts, task + 1, 0)
                                                : (Matmul){};
            multiply_block(&block, &next, format, scratch_of_thread(cpu));
        }
}

/* Turns up to LANES rows of scores into weights that are not yet divided by their sums, and gives one over
 * each sum. The roots come first, as the exponentials of half the scores. */
ELEMENT Lanes weigh(Tile scores, float *roots, ptrdiff_t roots_stride, float scale, bool rough) {
    const float least = -20; /* for a root's exponent: its fourth power, in packing, is not subnormal */
    const int keys = scores.channels;
    Lanes rows[LANES] = {};
    float tops[LANES], factors[LANES];
    for (int r = 0; r < scores.count; r++) {
        Lanes most = lanes_fill(-INFINITY);
        EACH_VECTOR(k, left, keys,
                    most = lanes_max(most, lanes_first(lanes_read(tile_row(scores, r) + k), left, -INFINITY)))
        rows[r] = most;
    }
    lanes_write(tops, lanes_fold(rows, true) * (scale / 2));
    for (int r = 0; r < LANES; r++) {
        Lanes sum = lanes_fill(r < scores.count ? 0 : 1);
        float *x = tile_row(scores, r), top = tops[r];
        EACH_VECTOR(k, left, r < scores.count ? keys : 0, {
            Lanes power = lanes_max(lanes_fill(least), lanes_read(x + k) * (scale / 2) - top);
            Lanes root = lanes_first(rough ? lanes_rough_exp(power, 1) : lanes_exp(power), left, 0);
            lanes_write(x + k, roots ? root : root * root);
            sum += root * root;
        })
        rows[r] = sum;
    }
    Lanes shares = 1.0f / lanes_fold(rows, false);
    lanes_write(factors, lanes_sqrt(shares));
    for (int r = 0; roots && r < scores.count; r++, roots += roots_stride) {
        float *x = tile_row(scores, r), factor = factors[r];
        EACH_VECTOR(k, left, keys, {
            Lanes root = lanes_read(x + k);
            lanes_store(roots + k, left, root * factor);
            lanes_write(x + k, root * root);
        })
    }
    return shares;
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
        Fetch fetch;
        fetch_clear(&fetch);
        fetch_result(&fetch, &a->roots, head, row, y.count);
        rows_pack(queries, tensor_row(&a->query, head, row), a->query.stride[1], y.count, scratch);
        multiply(scratch.cpu, queries, key, nullptr, scores, (Ahead){.fetch = &fetch});
        float shares[TILE];
        for (int r = 0; r < y.count; r += LANES) {
            Tile part = {tile_row(scores, r), scores.stride, MIN(LANES, y.count - r), keys};
            float *roots = a->roots.data ? tensor_row(&a->roots, head, row + r) : nullptr,
                  scale = 1 / sqrtf((float)size);
            lanes_write(shares + r, format == FORMAT_FLOAT
                                        ? weigh(part, roots, a->roots.stride[1], scale, false)
                                        : weigh(part, roots, a->roots.stride[1], scale, true));
        }
        rows_pack(weights, scores.values, scores.stride, y.count, scratch);
        fetch_result(&fetch, &a->out, head, row, y.count);
        fetch_matrix(&fetch, &a->query, row + TILE < first + count ? head : head + 1,
                     row + TILE < first + count ? row + TILE : 0, TILE);
        fetch_matrix(&fetch, &a->key, head + 1, row, TILE);
        fetch_matrix(&fetch, &a->value, head + 1, row, TILE);
        multiply(scratch.cpu, weights, value, nullptr, y, (Ahead){.fetch = &fetch});
        for (int r = 0; r < y.count; r++)
            EACH_VECTOR(k, left, size,
                        lanes_store(tensor_row(&a->out, head, row + r) + k, left,
                                    shares[r] * lanes_read(tile_row(y, r) + k)))
    }
}

void kernels_attention(Backend *backend, const Attention *a) {
    const Cpu *cpu = (Cpu *)backend;
    int heads = a->query.shape[0], queries = a->query.shape[1], tall = row_part(cpu, queries, heads);
    int parts = DIVIDE_UP(queries, tall);
    Scratch shared = scratch_shared(cpu);
    Turns turns = turns_create(&shared, heads * parts);
#pragma omp parallel num_threads(cpu->threads) firstprivate(turns)
    for (int task; (task = turns_take(&turns)) >= 0;) {
        int first = task % parts * tall;
        attend(a, task / parts, first, MIN(tall, queries - first), scratch_of_thread(cpu));
    }
}

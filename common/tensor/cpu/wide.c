/* A dense operation whose weights fit no cache, as a language model's: the rows are packed once, and the
 * threads share out the columns. */
#include <stdatomic.h>

#include "tensor/cpu/kernels.h"

enum {
    SHARED_ROW_BYTES = 8 << 20,
    MOST_SHARED_ROWS = 768, /* more would leave the cache between panels, and gain little on the weights */
};

/* Where a panel's weights lie. The few lines that go with them are asked for at once. */
static Ahead panel_ahead(const Linear *layer, int first, Scratch scratch) {
    if (first >= layer->outputs)
        return (Ahead){0};
    const float *lists[] = {layer->bias.data, layer->bytes.scales, (const float *)layer->bytes.sums};
    for (int k = 0; k < COUNT(lists); k++)
        if (lists[k])
            lanes_expect(lists[k] + first, PANEL + 1);
    if (!layer->mapped) {
        Columns columns = columns_of_layer(&scratch, layer, first, MIN(PANEL, layer->outputs - first));
        return (Ahead){columns.words, (size_t)4 * columns.count * columns.steps, NULL};
    }
    const char *start = layer->bytes.values ? (const void *)layer->bytes.values : layer->source.data;
    size_t column = layer->inputs * (layer->bytes.values ? 1 : array_type_size(layer->source.type));
    return (Ahead){start + first * column, MIN(PANEL, layer->outputs - first) * column, NULL};
}

typedef struct {
    const Dense *d;
    const Tensor *out;
    Rows rows;
    int first_row, count; /* the packed rows */
    int panels, whole;    /* the first `whole` panels are a task each, */
    int splits;           /* and the others are split by rows, so that the threads finish together */
} Wide;

static int wide_tasks(const Wide *w) {
    return w->whole + (w->panels - w->whole) * w->splits;
}

static int wide_column(const Wide *w, int task) {
    if (task >= wide_tasks(w))
        return w->d->layer->outputs;
    return PANEL * (task < w->whole ? task : w->whole + (task - w->whole) % (w->panels - w->whole));
}

static void wide_task(const Wide *w, int task, Ahead ahead, Scratch scratch) {
    const Linear *layer = w->d->layer;
    int first = wide_column(w, task), width = MIN(PANEL, layer->outputs - first);
    int split = task < w->whole ? w->count : ROUND_UP(DIVIDE_UP(w->count, w->splits), KERNEL_ROWS);
    int begin = MAX(task - w->whole, 0) / (w->panels - w->whole) * split, end = MIN(begin + split, w->count);
    Tensor out = *w->out;
    Dense part = dense_part(w->d, &out, first, width);
    Columns columns = columns_of_layer(&scratch, layer, first, width);
    Tile y = tile_create(&scratch, TILE, width);
    for (int row = begin; row < end; row += TILE) {
        y.count = MIN(TILE, end - row);
        Fetch fetch;
        Ahead share = {ahead.start ? (const char *)ahead.start + ahead.bytes * (row - begin) / (end - begin)
                                   : NULL,
                       ahead.bytes * y.count / (end - begin), &fetch};
        Pixels pixels = pixels_in_order(out.shape[1], w->first_row + row, y.count);
        fetch_clear(&fetch);
        dense_fetch(&part, &out, pixels.i[0], pixels.j[0], 1, y.count, &fetch);
        multiply(scratch.cpu, rows_from(w->rows, row), columns, bias_from(layer, first), y, share);
        dense_finish(&part, y, &out, &pixels, scratch);
    }
}

void wide_dense(const Cpu *cpu, const Dense *d, const Tensor *out) {
    int total = out->shape[0] * out->shape[1], depth = linear_depth(d->layer);
    int most = MIN(SHARED_ROW_BYTES / (d->layer->bytes.values ? depth : 4 * depth), MOST_SHARED_ROWS);
    int block = ROUND_UP(DIVIDE_UP(total, DIVIDE_UP(total, most)), KERNEL_ROWS);
    Scratch shared = scratch_shared(cpu);
    Wide w = {d, out, rows_for_layer(&shared, d->layer, block), .panels = DIVIDE_UP(d->layer->outputs, PANEL)};
    w.whole = MAX(w.panels - cpu->threads, 0);
    for (; w.first_row < total; w.first_row += block) {
        w.count = MIN(block, total - w.first_row);
        w.splits = MIN(DIVIDE_UP(4 * cpu->threads, w.panels - w.whole), DIVIDE_UP(w.count, TILE));
        atomic_int claimed = 0;
#pragma omp parallel num_threads(cpu->threads)
        {
#pragma omp for
            for (int row = 0; row < w.count; row += KERNEL_ROWS) {
                Pixels pixels =
                    pixels_in_order(out->shape[1], w.first_row + row, MIN(KERNEL_ROWS, w.count - row));
                dense_pack(d, &pixels, rows_from(w.rows, row), scratch_of_thread(cpu));
            }
            /* A thread claims its next task early, to fetch those weights from memory during this one. */
            for (int task = omp_get_thread_num(), next; task < wide_tasks(&w); task = next) {
                next = omp_get_num_threads() + claimed++;
                wide_task(&w, task, panel_ahead(d->layer, wide_column(&w, next), shared),
                          scratch_of_thread(cpu));
            }
        }
    }
}

/* A dense operation whose weights fit no cache, as a language model's: the rows are packed once, and the
 * threads share out the columns. */
#include "tensor/cpu/kernels.h"
#include "tensor/cpu/turns.h"

enum {
    SHARED_ROW_BYTES = 8 << 20,
    MOST_SHARED_ROWS = 768, /* more would leave the cache between panels, and gain little on the weights */
    FEWEST_PAIRED = 64,     /* rows: with fewer, halving the weights takes most of the gain */
    FEWEST_TASKS = 6,       /* for each thread, so that they finish together */
};

/* A task is a panel of columns, or a split of its rows. A thread's panels lie side by side: if two cores wrote
 * neighbouring lines, each one's prefetcher would take them from the other. */
typedef struct {
    const Dense *d;
    const Tensor *out;
    Rows rows;
    int first_row, count; /* the packed rows */
    int panels, splits;
} Wide;

static int panel_start(const Wide *w, int panel) {
    int outputs = w->d->layer->outputs;
    return MIN(DIVIDE_UP(outputs, STRIP) * panel / w->panels * STRIP, outputs);
}

/* Where a task's weights lie. The few lines that go with them are asked for at once. */
static Ahead task_ahead(const Wide *w, int task, Scratch scratch) {
    const Linear *layer = w->d->layer;
    int first = panel_start(w, task / w->splits), width = panel_start(w, task / w->splits + 1) - first;
    if (!width)
        return (Ahead){};
    const float *lists[] = {layer->bias.data, layer->bytes.scales, (const float *)layer->bytes.sums};
    for (int k = 0; k < COUNT(lists); k++)
        if (lists[k])
            lanes_expect(lists[k] + first, width + 1);
    if (!layer->mapped) {
        Columns columns = columns_of_layer(&scratch, layer, first, width);
        return (Ahead){columns.words, (size_t)4 * columns.count * columns.steps, nullptr};
    }
    const char *start = layer->bytes.values ? (const void *)layer->bytes.values : layer->source.data;
    size_t column = layer->inputs * (layer->bytes.values ? 1 : array_type_size(layer->source.type));
    return (Ahead){start + first * column, width * column, nullptr};
}

static Columns panel_columns(const Wide *w, int panel, Scratch *scratch) {
    int first = panel_start(w, panel);
    Columns columns = columns_of_layer(scratch, w->d->layer, first, panel_start(w, panel + 1) - first);
    return HAS_PAIRS && w->rows.format == FORMAT_PAIRED ? paired_columns(scratch, columns) : columns;
}

/* It fetches the next task's weights as it goes. */
static void wide_task(const Wide *w, int task, Columns columns, Scratch scratch) {
    const Linear *layer = w->d->layer;
    int first = panel_start(w, task / w->splits), width = columns.count;
    int split = ROUND_UP(DIVIDE_UP(w->count, w->splits), KERNEL_ROWS);
    int begin = task % w->splits * split, end = MIN(begin + split, w->count);
    Ahead ahead = task_ahead(w, task + 1, scratch);
    Tensor out = *w->out;
    Dense part = dense_part(w->d, &out, first, width);
    Tile y = tile_create(&scratch, TILE, width);
    for (int row = begin; row < end; row += TILE) {
        y.count = MIN(TILE, end - row);
        Fetch fetch;
        Ahead share = {ahead.start ? (const char *)ahead.start + ahead.bytes * (row - begin) / (end - begin)
                                   : nullptr,
                       ahead.bytes * y.count / (end - begin), &fetch};
        Pixels pixels = pixels_in_order(out.shape[1], w->first_row + row, y.count);
        fetch_clear(&fetch);
        dense_fetch(&part, &out, pixels.i[0], pixels.j[0], 1, y.count, &fetch);
        multiply(scratch.cpu, rows_from(w->rows, row), columns, bias_from(layer, first), y, share);
        dense_finish(&part, y, &out, &pixels, scratch);
    }
}

/* A thread's share of the rows. Meanwhile it fetches the weights of its first task. */
static void pack_rows(const Wide *w, int task, Scratch scratch) {
    Ahead ahead = task_ahead(w, task, scratch);
    size_t share = ahead.bytes * omp_get_num_threads() / DIVIDE_UP(w->count, KERNEL_ROWS), done = 0;
#pragma omp for
    for (int row = 0; row < w->count; row += KERNEL_ROWS) {
        for (size_t end = MIN(done + share, ahead.bytes); done < end; done += CACHE_LINE)
            __builtin_prefetch((const char *)ahead.start + done, 0, 2);
        Pixels pixels = pixels_in_order(w->out->shape[1], w->first_row + row, MIN(KERNEL_ROWS, w->count - row));
        dense_pack(w->d, &pixels, rows_from(w->rows, row), scratch);
    }
}

void wide_dense(const Cpu *cpu, const Dense *d, const Tensor *out) {
    int total = out->shape[0] * out->shape[1], depth = linear_depth(d->layer);
    int most = MIN(SHARED_ROW_BYTES / (d->layer->bytes.values ? depth : 4 * depth), MOST_SHARED_ROWS);
    int block = ROUND_UP(DIVIDE_UP(total, DIVIDE_UP(total, most)), KERNEL_ROWS);
    bool paired = cpu->pairs && d->layer->bytes.values && total >= FEWEST_PAIRED;
    Scratch shared = scratch_shared(cpu);
    Wide w = {d, out, .panels = DIVIDE_UP(d->layer->outputs, paired ? PAIRED_PANEL : PANEL)};
    w.rows =
        paired ? rows_create(&shared, FORMAT_PAIRED, block, depth) : rows_for_layer(&shared, d->layer, block);
    w.rows.turned |= paired;
    w.splits = MIN(DIVIDE_UP(FEWEST_TASKS * cpu->threads, w.panels), DIVIDE_UP(block, TILE));
    if (w.panels > FEWEST_TASKS * cpu->threads)
        w.panels = ROUND_UP(w.panels, cpu->threads);
    for (; w.first_row < total; w.first_row += block) {
        w.count = MIN(block, total - w.first_row);
        Scratch own = shared;
        Turns turns = turns_create(&own, w.panels * w.splits);
#pragma omp parallel num_threads(cpu->threads) firstprivate(turns, w)
        {
            int task = turns_take(&turns);
            pack_rows(&w, MAX(task, 0), scratch_of_thread(cpu));
            while (task >= 0) {
                int panel = task / w.splits;
                Scratch scratch = scratch_of_thread(cpu);
                Columns columns = panel_columns(&w, panel, &scratch);
                for (; task >= 0 && task / w.splits == panel; task = turns_take(&turns))
                    wide_task(&w, task, columns, scratch);
            }
        }
    }
}

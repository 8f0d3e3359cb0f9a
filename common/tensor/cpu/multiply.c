/* The product of packed rows and columns, which is where nearly all of a prediction's time goes. */
#include "tensor/cpu/kernels.h"

#ifdef SET_IS_PORTABLE

void multiply(const Cpu *cpu, Rows rows, Columns columns, const float *bias, Tile out, Ahead) {
    int count = ROUND_UP(columns.count, STRIP);
    for (int row = 0; row < out.count; row++)
        for (int k = 0; k < count; k += LANES)
            lanes_write(tile_row(out, row) + k,
                        bias && k < columns.count ? lanes_load(bias + k, columns.count - k) : lanes_fill(0));
    cpu->sgemm(BLAS_ROW_MAJOR, BLAS_AS_IS, BLAS_AS_IS, out.count, count, rows.depth, 1,
               (const float *)rows.words, (int)rows.stride, (const float *)columns.words,
               (int)columns.step_stride, 1, out.values, (int)out.stride);
}

#else

/* The sums fill the registers: 24 of AVX-512's 32, and 12 of AVX2's 16. */
enum { KERNEL_VECTORS = LANES == 16 ? 4 : 2 };

/* The lines that a group of rows asks for: one for each step is about what memory gives a core. */
enum { FEWEST_LINES = 32, MOST_LINES = 64 };

typedef struct {
    Rows rows;
    Columns columns;
    const float *bias;
    Tile out;
    const char *ahead;
    size_t ahead_step; /* bytes for each step of the depth */
    Fetch *fetch;
} Panel;

ELEMENT void fetch_some(Fetch *fetch, int lines) {
    while (lines > 0 && fetch->next < fetch->count) {
        Area *area = &fetch->areas[fetch->next];
        int line = fetch->done, end = MIN(area->lines, line + lines);
        lines -= end - line;
        for (; line < end; line++)
            if (area->written)
                words_claim(area->start + (ptrdiff_t)line * CACHE_LINE);
            else
                __builtin_prefetch(area->start + (ptrdiff_t)line * CACHE_LINE, 0, 2);
        fetch->done = end;
        if (end == area->lines) {
            fetch->done = 0;
            area->start += area->stride;
            fetch->next += --area->runs == 0;
        }
    }
}

/* Or GCC keeps an offset for every load from here, more than it has registers for. */
ELEMENT const int32_t *hidden(const int32_t *words) {
    __asm__("" : "+r"(words));
    return words;
}

ELEMENT Words accumulate(Format format, Words sum, Words a, Words b) {
#if HAS_VNNI
    if (format >= FORMAT_BYTE)
        return words_dot_bytes(sum, a, b);
#else
    if (format == FORMAT_NARROW)
        return words_dot_narrow(sum, b, a);
#endif
    return format == FORMAT_SHORT ? words_dot_shorts(sum, a, b) : words_dot_floats(sum, a, b);
}

ELEMENT void store_sums(Format format, int rows, int vectors, const Panel *p, int first,
                        Words sums[KERNEL_ROWS][KERNEL_VECTORS]) {
    float *out = tile_row(p->out, first);
    const ptrdiff_t stride = p->out.stride;
    const float *row_scales = p->rows.scales + first;
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        Lanes scale = format == FORMAT_FLOAT ? lanes_fill(1) : lanes_read(p->columns.scales + v * LANES);
        Lanes bias = lanes_read(p->bias + v * LANES);
        Words excess = format >= FORMAT_BYTE && HAS_VNNI ? words_load(p->columns.sums + v * LANES) : (Words){};
        excess *= format == FORMAT_BYTE ? 128 : 1;
        UNROLLED
        for (int r = 0; r < rows; r++) {
            Lanes x = format == FORMAT_FLOAT ? (Lanes)sums[r][v]
                                             : words_to_lanes(sums[r][v] - excess) * row_scales[r];
            lanes_write(out + r * stride + v * LANES, x * scale + bias);
        }
    }
}

/* One step of the depth: a word of each row against a word of each column. */
ELEMENT void multiply_step(Format format, int rows, int vectors, const int32_t *a, size_t row_stride,
                           const int32_t *b, size_t vector_stride, Words sums[KERNEL_ROWS][KERNEL_VECTORS]) {
    Words columns[KERNEL_VECTORS];
    UNROLLED
    for (int v = 0; v < vectors; v++)
        columns[v] = words_load(b + v * vector_stride);
    UNROLLED
    for (int r = 0; r < rows; r++) {
        Words row = (Words)lanes_fill(((const float *)a)[r * row_stride]);
        UNROLLED
        for (int v = 0; v < vectors; v++)
            sums[r][v] = accumulate(format, sums[r][v], row, columns[v]);
    }
}

#if HAS_PAIRS
/* Three steps, of which the first two take one multiplication. */
ELEMENT void multiply_paired(int rows, int vectors, const int32_t *a, size_t row_stride, const int32_t *b,
                             Words sums[KERNEL_ROWS][KERNEL_VECTORS]) {
    Words w[KERNEL_VECTORS][PAIRED_STEPS], x[PAIRED_STEPS];
    UNROLLED
    for (int k = 0; k < vectors * PAIRED_STEPS; k++)
        w[k / PAIRED_STEPS][k % PAIRED_STEPS] =
            words_load(b + (k / PAIRED_STEPS + k % PAIRED_STEPS * vectors) * STRIP);
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int k = 0; k < PAIRED_STEPS; k++)
            x[k] = (Words)lanes_fill(((const float *)a)[r * row_stride + k]);
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            Words first = words_add_bytes(x[0], w[v][1]), second = words_add_bytes(x[1], w[v][0]);
            sums[r][v] = words_dot_bytes(words_dot_bytes(sums[r][v], x[2], w[v][2]), first, second);
        }
    }
}
#endif

/* NARROW_STEPS steps in shorts, which take all the registers: the sums wait in memory. */
ELEMENT void multiply_narrow(int rows, int vectors, const int32_t *a, const int32_t *starts, size_t row_stride,
                             const int32_t *b, size_t vector_stride, Words sums[KERNEL_ROWS][KERNEL_VECTORS]) {
    Words shorts[KERNEL_ROWS][KERNEL_VECTORS];
    UNROLLED
    for (int k = 0; k < rows * vectors; k++)
        shorts[k / vectors][k % vectors] = words_fill(starts[k / vectors * row_stride]);
    UNROLLED
    for (int step = 0; step < NARROW_STEPS; step++) {
        multiply_step(FORMAT_NARROW, rows, vectors, a, row_stride, b + step * STRIP, vector_stride, shorts);
        a = hidden(a + 1);
    }
    UNROLLED
    for (int k = 0; k < rows * vectors; k++)
        words_widen_into(&sums[k / vectors][k % vectors], shorts[k / vectors][k % vectors]);
}

/* The `rows` from `first` against `vectors` of columns. All but `first` are constants where this is inlined. */
ELEMENT void multiply_group(Format format, int rows, int vectors, Panel *p, int first) {
    if (p->fetch)
        fetch_some(p->fetch, CLAMP(p->rows.steps, FEWEST_LINES, MOST_LINES));
    const size_t row_stride = p->rows.stride, vector_stride = LANES == 16 ? p->columns.strip_stride : LANES;
    const size_t step_stride = format == FORMAT_PAIRED ? vectors * STRIP : STRIP;
    const size_t ahead_step = p->ahead_step;
    const char *ahead = p->ahead;
    p->ahead += ahead_step * p->rows.steps;
    Words sums[KERNEL_ROWS][KERNEL_VECTORS];
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        UNROLLED
        for (int r = 0; r < rows; r++)
            sums[r][v] =
                words_fill(format == FORMAT_PAIRED ? *paired_offset(rows_from(p->rows, first + r)) : 0);
    }
    const int32_t *a = p->rows.words + first * row_stride, *b = p->columns.words, *end = a + p->rows.steps;
#if HAS_PAIRS
    for (; format == FORMAT_PAIRED && a + PAIRED_STEPS < end;
         a += PAIRED_STEPS, b += PAIRED_STEPS * step_stride) {
        a = hidden(a), b = hidden(b);
        multiply_paired(rows, vectors, a, row_stride, b, sums);
        __builtin_prefetch(ahead, 0, 2);
        ahead += PAIRED_STEPS * ahead_step;
    }
#endif
    const int stride = format == FORMAT_NARROW ? NARROW_STEPS : 1;
    const int32_t *starts = format == FORMAT_NARROW ? narrow_starts(rows_from(p->rows, first)) : nullptr;
    do {
        if (format == FORMAT_NARROW)
            multiply_narrow(rows, vectors, a, hidden(starts++), row_stride, b, vector_stride, sums);
        else
            multiply_step(format, rows, vectors, a, row_stride, b, vector_stride, sums);
        UNROLLED
        for (int k = 0; k < stride; k++, ahead += ahead_step)
            __builtin_prefetch(ahead, 0, 2);
        a += stride, b += stride * step_stride;
    } while (a < end);
    store_sums(format, rows, vectors, p, first, sums);
}

/* A language model has so few rows that a last group of two or four is worth a kernel of its own. */
ELEMENT void multiply_panel(Format format, int vectors, Panel *p) {
    const int shortened =
        format == FORMAT_PAIRED || (format >= FORMAT_BYTE && vectors == KERNEL_VECTORS) ? 4 : 0;
    int first = 0, count = p->out.count;
    for (; count - first > shortened; first += KERNEL_ROWS)
        multiply_group(format, KERNEL_ROWS, vectors, p, first);
    if (shortened && count - first > 2)
        multiply_group(format, 4, vectors, p, first);
    else if (shortened && count > first)
        multiply_group(format, 2, vectors, p, first);
}

ELEMENT void multiply_in(Format format, int vectors, Panel *p) {
    if (KERNEL_VECTORS == 2 || vectors == 2)
        multiply_panel(format, 2, p);
    else if (vectors == 1)
        multiply_panel(format, 1, p);
    else if (vectors == 3 || format == FORMAT_PAIRED)
        multiply_panel(format, MIN(3, KERNEL_VECTORS), p);
    else
        multiply_panel(format, KERNEL_VECTORS, p);
}

[[gnu::noinline]] static void run_panel(Panel *p, int vectors) {
    if (p->rows.format == FORMAT_FLOAT)
        multiply_in(FORMAT_FLOAT, vectors, p);
    else if (p->rows.format == FORMAT_SHORT)
        multiply_in(FORMAT_SHORT, vectors, p);
    else if (HAS_NARROW_SUMS)
        multiply_in(FORMAT_NARROW, vectors, p);
    else if (p->rows.format == FORMAT_PAIRED && HAS_PAIRS)
        multiply_in(FORMAT_PAIRED, vectors, p);
    else
        multiply_in(FORMAT_BYTE, vectors, p);
}

void multiply(const Cpu *, Rows rows, Columns columns, const float *bias, Tile out, Ahead ahead) {
    int vectors = ROUND_UP(columns.count, STRIP) / LANES, panels = DIVIDE_UP(vectors, KERNEL_VECTORS);
    int groups = DIVIDE_UP(out.count, KERNEL_ROWS);
    static const float NO_BIAS[KERNEL_VECTORS * LANES];
    float own_bias[KERNEL_VECTORS * LANES];
    Panel panel; /* not cleared first: a convolution makes very many small products */
    panel.rows = rows;
    panel.bias = bias ? own_bias : NO_BIAS;
    panel.ahead = ahead.start;
    panel.fetch = ahead.fetch;
    size_t step = ahead.start ? DIVIDE_UP(ahead.bytes, (size_t)panels * groups * rows.steps)
                              : (size_t)DIVIDE_UP(KERNEL_VECTORS * VECTOR_BYTES, groups);
    panel.ahead_step = MIN(step, CACHE_LINE);
    for (int first = 0; panels > 0; panels--) { /* equal panels: two of three vectors beat four and two */
        int taken = DIVIDE_UP(vectors, panels);
        for (int k = 0; bias && k < taken * LANES; k += LANES)
            lanes_write(own_bias + k, lanes_load(bias + first + k, columns.count - first - k));
        panel.columns = columns_part(columns, first, taken * LANES);
        panel.out = tile_channels(out, first, taken * LANES);
        if (!ahead.start) /* the next panel, or the first again for the next rows */
            panel.ahead = (const char *)columns_part(columns, panels > 1 ? first + taken * LANES : 0, 0).words;
        run_panel(&panel, taken);
        first += taken * LANES;
        vectors -= taken;
    }
}

#endif

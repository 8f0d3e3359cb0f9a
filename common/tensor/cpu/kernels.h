/* What the files that are compiled for each instruction set offer each other. The Makefile defines SET. */
#pragma once

#define LANES_VECTOR
#include "tensor/cpu/state.h"
#include "tensor/cpu/words.h"
#include "tensor/elements/basic.h"

#define QUOTED(text) #text
#define SUFFIXED(name, set) #name "_" QUOTED(set)
#define PER_SET(name) __asm__(SUFFIXED(name, SET)) /* gives each set's copy a symbol of its own */

/* Compiles a statement once more for each of the networks' common widths, where its loops unroll and need no
 * masks. */
// NOLINTBEGIN(bugprone-branch-clone,bugprone-macro-parentheses)
#define WITH_COMMON_WIDTHS(width, statement)                                                                   \
    switch (width) {                                                                                           \
    case 32: statement; break;                                                                                 \
    case 64: statement; break;                                                                                 \
    case 96: statement; break;                                                                                 \
    case 128: statement; break;                                                                                \
    case 192: statement; break;                                                                                \
    default: statement;                                                                                        \
    }

/* Runs a statement for k = 0, LANES, ... below `count`, with `left` for lanes_load and lanes_store. For whole
 * vectors that is a constant, so they test nothing. */
#define EACH_VECTOR(k, left, count, ...)                                                                       \
    {                                                                                                          \
        const int k##_end = count;                                                                             \
        int k = 0;                                                                                             \
        for (const int left = LANES; k + LANES <= k##_end; k += LANES)                                         \
            __VA_ARGS__;                                                                                       \
        for (const int left = k##_end - k; k < k##_end; k = k##_end)                                           \
            __VA_ARGS__;                                                                                       \
    }
// NOLINTEND(bugprone-branch-clone,bugprone-macro-parentheses)

/* rows.c and operands.c: the two sides of a product.
 *
 * Both are packed as 32-bit words along the depth: a float, two shorts or four bytes. For shorts, each row and
 * each column is scaled to the same length, so no sum can overflow and about 13 bits of each value are kept.
 * For bytes, each is scaled by its largest value. paired.c and narrow.c describe the last two formats. */

typedef enum { FORMAT_FLOAT, FORMAT_SHORT, FORMAT_BYTE, FORMAT_PAIRED, FORMAT_NARROW } Format;

static const float SHORT_LENGTH = 32767, TINY = 1e-30f;

static inline int steps_of(Format format, int depth) {
    int shift = MIN(format, FORMAT_BYTE);
    return (depth + (1 << shift) - 1) >> shift;
}

enum {
    STRIP = 16,      /* columns are packed in strips of this many: [steps][STRIP] words */
    PANEL = 64,      /* the columns that a kernel holds at once, at most */
    KERNEL_ROWS = 6, /* and the rows */
    TILE = 48,       /* the rows that pass through a fused operation together */
};

typedef struct {
    Format format;
    bool turned; /* for a ByteMatrix */
    int depth, steps;
    size_t stride; /* in words */
    int32_t *words;
    float *scales;
} Rows;

typedef struct {
    Format format;
    int count, depth, steps;
    size_t step_stride, strip_stride; /* in words */
    int32_t *words;
    float *scales;
    int32_t *sums; /* for bytes */
} Columns;

static inline Format format_of(const Cpu *cpu) {
    return VECTOR_BYTES > 16 && cpu->table.precision == PRECISION_MIXED ? FORMAT_SHORT : FORMAT_FLOAT;
}

static inline Format format_for(const Cpu *cpu, const Linear *layer) {
    if (layer->bytes.values && HAS_NARROW_SUMS)
        return FORMAT_NARROW;
    bool bytes = layer->bytes.values || (layer->coarse && cpu->table.precision == PRECISION_MIXED);
    return bytes && HAS_VNNI ? FORMAT_BYTE : format_of(cpu);
}

Rows rows_create(Scratch *scratch, Format format, int count, int depth) PER_SET(rows_create);
Rows rows_for_layer(Scratch *scratch, const Linear *layer, int count) PER_SET(rows_for_layer);

static inline Rows rows_from(Rows rows, int first) {
    rows.words += first * rows.stride;
    rows.scales += first;
    return rows;
}

/* Row r of `from` becomes packed row first + r * spacing.  It does not turn them. */
void rows_pack_spaced(const Rows *rows, int first, int spacing, const float *from, ptrdiff_t stride, int count)
    PER_SET(rows_pack_spaced);
void rows_pack(Rows rows, const float *from, ptrdiff_t stride, int count, Scratch scratch) PER_SET(rows_pack);

size_t columns_words(Format format, int count, int depth) PER_SET(columns_words);
Columns columns_at(void *memory, Format format, int count, int depth) PER_SET(columns_at);

static inline Columns columns_part(Columns columns, int first, int count) {
    columns.words += first / STRIP * columns.strip_stride;
    columns.scales += first;
    if (columns.format == FORMAT_BYTE)
        columns.sums += first;
    columns.count = count;
    return columns;
}

/* The like columns that lie `words` further on. */
static inline Columns columns_moved(Columns columns, ptrdiff_t words) {
    columns.words += words;
    columns.scales += words;
    if (columns.format == FORMAT_BYTE)
        columns.sums += words;
    return columns;
}

/* Fills the strip that starts at column `first`, from [depth][STRIP] floats with the given stride. */
void columns_pack_strip(Columns columns, int first, const float *from, ptrdiff_t stride)
    PER_SET(columns_pack_strip);

/* From the matrix b[0], of [depth, count]. */
Columns columns_of_matrix(Scratch *scratch, Format format, Tensor b) PER_SET(columns_of_matrix);

/* Some of a layer's outputs. They take scratch only where the layer is mapped in a form that no kernel reads.
 */
Columns columns_of_layer(Scratch *scratch, const Linear *layer, int first, int count) PER_SET(columns_of_layer);
void columns_pack_layer(Columns columns, const Linear *layer, int first, Scratch scratch)
    PER_SET(columns_pack_layer);

/* to[column][row] = from[row][column], for whole vectors of rows and columns in `to`. */
void transpose_into(float *to, ptrdiff_t to_stride, const float *from, ptrdiff_t from_stride, int rows,
                    int columns) PER_SET(transpose_into);

/* paired.c */

enum { PAIRED_STEPS = 3, PAIRED_PANEL = 48, PAIRED_MOST = 64 };

/* What a row's sums start from. */
static inline int32_t *paired_offset(Rows rows) {
    return rows.words + rows.stride - 1;
}

/* For the first of the rows, which is packed as bytes of at most PAIRED_MOST. */
void paired_finish_row(Rows rows) PER_SET(paired_finish_row);

/* From whole strips of bytes. The result's `sums` are all that is to be taken from each column. */
Columns paired_columns(Scratch *scratch, Columns from) PER_SET(paired_columns);

/* narrow.c */

constexpr int NARROW_STEPS = 8;

/* What a row's sums start from: a word for every NARROW_STEPS. */
static inline int32_t *narrow_starts(Rows rows) {
    return rows.words + ROUND_UP(rows.steps, STRIP);
}

/* The largest lane is the magnitude that may become BYTES_MOST. */
Lanes narrow_measure(const float *row, int depth) PER_SET(narrow_measure);

/* For the first of the rows, which is packed as bytes of that measure. */
void narrow_finish_row(Rows rows) PER_SET(narrow_finish_row);

/* From whole strips of bytes. */
Columns narrow_columns(Scratch *scratch, Columns from) PER_SET(narrow_columns);

/* multiply.c */

/* Floats in scratch, with room for whole KERNEL_ROWS and whole strips. */
typedef struct {
    float *values;
    ptrdiff_t stride;
    int count, channels;
} Tile;

static inline Tile tile_create(Scratch *scratch, int count, int channels) {
    int stride = ROUND_UP(channels, STRIP);
    stride += stride % 256 ? 0 : STRIP; /* rows a power of two apart would share a few sets of the cache */
    return (Tile){scratch_take(scratch, (size_t)ROUND_UP(count, TILE) * stride), stride, count, channels};
}

static inline float *tile_row(Tile tile, int row) {
    return tile.values + row * tile.stride;
}

static inline Tile tile_channels(Tile tile, int first, int count) {
    return (Tile){tile.values + first, tile.stride, tile.count, count};
}

/* Normalises out's rows, of which row r is read at in[r]. That may be the same row. */
void rows_normalise(const Norm *norm, const float *const *in, Tile out) PER_SET(rows_normalise);

/* Memory to fetch a little at a time while a product runs: the next product's columns, and whatever else. */
typedef struct {
    const void *start;
    size_t bytes;
    Fetch *fetch;
} Ahead;

/* out = rows × columns + bias, for out's rows. `bias` may be nullptr. */
void multiply(const Cpu *cpu, Rows rows, Columns columns, const float *bias, Tile out, Ahead ahead)
    PER_SET(multiply);

/* tiles.c: between tensors and tiles. */

/* The rows of a tensor that a tile holds, in any order. */
typedef struct {
    int count;
    int i[TILE], j[TILE];
} Pixels;

Pixels pixels_in_order(int columns, int first, int count) PER_SET(pixels_in_order);

/* Where each of the pixels' rows starts. */
void pixels_rows(const Tensor *t, const Pixels *pixels, const float *rows[TILE]) PER_SET(pixels_rows);

void tile_load(Tile tile, const Tensor *from, const Pixels *pixels) PER_SET(tile_load);
void tile_add(Tile tile, const Tensor *from, const Pixels *pixels, Scratch scratch) PER_SET(tile_add);

/* Stores tile × gate + residual. The gate may be zeroed, and the residual not given. */
void tile_finish(Tile tile, Tile gate, const Tensor *residual, const Tensor *to, const Pixels *pixels,
                 Scratch scratch) PER_SET(tile_finish);

/* As precisely as products in that format deserve. */
Tile tile_activate(Tile tile, Activation activation, Format format) PER_SET(tile_activate);

/* dense.c, wide.c and the winograd files */

static inline const float *bias_from(const Linear *layer, int first) {
    return layer->bias.data ? (const float *)layer->bias.data + first : nullptr;
}

/* The joined inputs at the pixels, normalised; zeros where a pixel's i or j is negative. */
void dense_inputs(const Dense *d, const Pixels *pixels, Tile x) PER_SET(dense_inputs);

/* The first layer's rows at the pixels, with its window. */
void dense_pack(const Dense *d, const Pixels *pixels, Rows rows, Scratch scratch) PER_SET(dense_pack);

/* All that follows the first layer's product y, up to the store. */
void dense_finish(const Dense *d, Tile y, const Tensor *out, const Pixels *pixels, Scratch scratch)
    PER_SET(dense_finish);

/* Asks for what dense_finish will read and write, of `down` × `across` pixels from (i, j). */
void dense_fetch(const Dense *d, const Tensor *out, int i, int j, int down, int across, Fetch *fetch)
    PER_SET(dense_fetch);

/* Whether each output channel can be finished alone; and if so, the operation and `*out` for some of them. */
bool dense_splits(const Dense *d) PER_SET(dense_splits);
Dense dense_part(const Dense *d, Tensor *out, int first, int count) PER_SET(dense_part);

void wide_dense(const Cpu *cpu, const Dense *d, const Tensor *out) PER_SET(wide_dense);

bool winograd_suits(const Linear *layer) PER_SET(winograd_suits);
size_t winograd_packed_size(const Cpu *cpu, const Linear *layer) PER_SET(winograd_packed_size);
void winograd_pack(const Cpu *cpu, const Linear *layer) PER_SET(winograd_pack);
void winograd_dense(const Cpu *cpu, const Dense *d, const Tensor *out) PER_SET(winograd_dense);

/* The table's entries. */
size_t kernels_packed_size(Backend *backend, const Linear *layer) PER_SET(kernels_packed_size);
void kernels_pack(Backend *backend, const Linear *layer) PER_SET(kernels_pack);
void kernels_dense(Backend *backend, const Dense *d, Tensor out) PER_SET(kernels_dense);
void kernels_matmul(Backend *backend, const Matmul *m) PER_SET(kernels_matmul);
void kernels_attention(Backend *backend, const Attention *a) PER_SET(kernels_attention);
void kernels_correlate(Backend *backend, const Correlation *work) PER_SET(kernels_correlate);
void kernels_install(Backend *table) PER_SET(kernels_install);

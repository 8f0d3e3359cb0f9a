/* What the files that are compiled for each instruction set offer each other. The Makefile defines SET. */
#pragma once

#define LANES_VECTOR
#include "tensor/cpu/state.h"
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
// NOLINTEND(bugprone-branch-clone,bugprone-macro-parentheses)

/* operands.c: the two sides of a product.
 *
 * Both are packed as 32-bit words along the depth: a float, two shorts or four bytes. For shorts, each row and
 * each column is scaled to the same length, so no sum can overflow and about 13 bits of each value are kept. */

typedef enum { FORMAT_FLOAT, FORMAT_SHORT, FORMAT_BYTE } Format;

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
    const int32_t *sums; /* for bytes */
} Columns;

Format format_of(const Cpu *cpu) PER_SET(format_of); /* for all but a ByteMatrix */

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
Columns columns_part(Columns columns, int first, int count) PER_SET(columns_part);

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

/* Memory that will be needed next, to fetch a little at a time while a product runs. */
typedef struct {
    const void *start;
    size_t bytes;
} Ahead;

/* out = rows × columns + bias, for out's rows. `bias` may be NULL. */
void multiply(const Cpu *cpu, Rows rows, Columns columns, const float *bias, Tile out, Ahead ahead)
    PER_SET(multiply);

/* tiles.c: between tensors and tiles. */

/* The rows of a tensor that a tile holds, in any order. */
typedef struct {
    int count;
    int i[TILE], j[TILE];
} Pixels;

Pixels pixels_in_order(int columns, int first, int count) PER_SET(pixels_in_order);

/* Starts to bring a large tensor's rows into the cache. Work on a tile alternates between memory and
 * arithmetic, which hides the pattern from the processor's own prefetching. */
void pixels_fetch(const Tensor *t, const Pixels *pixels) PER_SET(pixels_fetch);

void tile_load(Tile tile, const Tensor *from, const Pixels *pixels) PER_SET(tile_load);
void tile_add(Tile tile, const Tensor *from, const Pixels *pixels, Scratch scratch) PER_SET(tile_add);
void tile_multiply(Tile tile, Tile factor) PER_SET(tile_multiply);
void tile_store(Tile tile, const Tensor *to, const Pixels *pixels) PER_SET(tile_store);
Tile tile_activate(Tile tile, Activation activation) PER_SET(tile_activate);

/* dense.c and winograd.c */

/* Row (i, j) of the joined inputs, normalised; zeros outside the tensor. */
void dense_input_row(const Dense *d, int i, int j, float *row) PER_SET(dense_input_row);

/* The same for KERNEL_ROWS rows of column j, from the one above row i down, within i's image. */
void dense_input_column(const Dense *d, int i, int j, Tile column) PER_SET(dense_input_column);

/* All that follows the first layer's product y, up to the store. */
void dense_finish(const Dense *d, Tile y, const Tensor *out, const Pixels *pixels, Scratch scratch)
    PER_SET(dense_finish);

/* Whether each output channel can be finished alone; and if so, the operation and `*out` for some of them. */
bool dense_splits(const Dense *d) PER_SET(dense_splits);
Dense dense_part(const Dense *d, Tensor *out, int first, int count) PER_SET(dense_part);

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

#include "formats/images.h"

#include <errno.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/kinds.h"
#include "formats/output.h"
#include "formats/planes.h"
#include "protein/doubt.h"
#include "protein/edits.h"

static const struct {
    const char *keyword, *key; /* in an image's text, and in a record's metadata */
} TEXTS[] = {{"Title", "id"},    {"Sequence", "sequence"}, {"Range", "range"},
             {"Chain", "chain"}, {"Numbers", "numbers"},   {"pLDDT curve", "plddt_curve"}};

enum { MOST_TINT = 16 }; /* grey levels between a pixel's channels */
enum {
    MOST_TEXTS = 32,
    LARGEST_CHUNK = 1 << 23
}; /* libpng would keep a thousand, of any size that they claim */

static char *path_of(const char *stem, Plane plane) {
    return text_format("%s.%s.png", stem, geometry_plane_name(plane));
}

static void on_png_error(png_structp png, png_const_charp message) {
    error_set(png_get_error_ptr(png), "%s", message);
    png_longjmp(png, 1);
}

/* A failed write stays in the file's error flag, where closing the output finds it with its cause. */
static void on_png_bytes(png_structp png, png_bytep bytes, size_t count) {
    fwrite(bytes, 1, count, png_get_io_ptr(png));
}

static void write_rows(png_structp png, const Geometry *geometry, Plane plane, uint8_t *row) {
    int length = geometry->length, step = geometry_pixel_step(plane);
    for (int i = 0; i < length; i++) {
        for (int j = 0; j < length; j++)
            row[j] = (uint8_t)(step * geometry->planes[plane][i * length + j]);
        png_write_row(png, row);
    }
}

static void write_texts(png_structp png, png_infop info, const Record *record) {
    for (int k = 0; k < COUNT(TEXTS); k++) {
        png_text text = {.compression =
                             k ? PNG_TEXT_COMPRESSION_NONE : PNG_ITXT_COMPRESSION_NONE, /* ids are UTF-8 */
                         .key = (char *)TEXTS[k].keyword,
                         .text = (char *)record_get(record, TEXTS[k].key)};
        if (text.text)
            png_set_text(png, info, &text, 1);
    }
}

static bool encode(FILE *file, const Record *record, const Geometry *geometry, Plane plane, Error *error) {
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, error, on_png_error, nullptr);
    png_infop info = png_create_info_struct(png);
    uint8_t *row = NEW(uint8_t, geometry->length);
    volatile bool done = error_set(error, "out of memory");
    if (info && !setjmp(png_jmpbuf(png))) {
        png_set_write_fn(png, file, on_png_bytes, nullptr);
        png_set_IHDR(png, info, geometry->length, geometry->length, 8, PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE,
                     PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
        png_set_filter(png, 0, PNG_FILTER_NONE); /* the planes are runs of "far" between noisy patches */
        png_set_compression_strategy(png, Z_RLE);
        write_texts(png, info, record);
        png_write_info(png, info);
        write_rows(png, geometry, plane, row);
        png_write_end(png, nullptr);
        done = true;
    }
    png_destroy_write_struct(&png, &info);
    free(row);
    return done;
}

bool images_write(const char *stem, const Record *record, Error *error) {
    Geometry geometry = kind_geometry(record);
    bool done = true;
    for (Plane plane = 0; done && plane < PLANES; plane++) {
        char *path = path_of(stem, plane);
        Output output;
        done = output_open(&output, path, error) &&
               (encode(output.file, record, &geometry, plane, error) ||
                error_prefix(error, "cannot write %s", path)) &&
               output_close(&output, error);
        output_abandon(&output);
        free(path);
    }
    return done;
}

char *images_stem(const char *path) {
    char *stem = nullptr;
    for (Plane plane = 0; !stem && plane < PLANES; plane++) {
        char *ending = path_of("", plane);
        if (text_ends(path, ending))
            stem = text_format("%.*s", (int)(strlen(path) - strlen(ending)), path);
        free(ending);
    }
    return stem;
}

/* Editors leave colour profiles that libpng finds fault with, and no profile is used. */
static void on_png_warning(png_structp, png_const_charp) {
}

static png_voidp on_png_memory(png_structp, png_alloc_size_t size) {
    return size <= LARGEST_CHUNK ? malloc(size) : nullptr;
}

static void read_texts(png_structp png, png_infop info, Record *record) {
    png_textp texts;
    for (int count = png_get_text(png, info, &texts, nullptr); count > 0; count--, texts++)
        for (int k = 0; k < COUNT(TEXTS); k++)
            if (text_equal(texts->key, TEXTS[k].keyword) && *texts->text)
                record_set(record, TEXTS[k].key, "%s", texts->text);
}

/* Which byte of a 16-bit sample holds its grey level: the first, unless a program widened them without scaling.
 */
static int level_byte(png_bytepp rows, int length, int channels) {
    for (int i = 0; i < length; i++)
        for (int j = 0; j < length; j++)
            if (rows[i][2 * channels * j])
                return 0;
    return 1;
}

/* A pixel's channels are grey or red, green and blue, and then perhaps its opacity, each `size` bytes from the
 * last. Their numbers are taken as they are, whatever gamma the file claims, and what is transparent is white.
 * Gives -1 for a colour. */
static int grey_level(const uint8_t *pixel, int channels, int size, int byte) {
    int apart = channels > 2 ? size : 0, opacity = channels % 2 ? UINT8_MAX : pixel[(channels - 1) * size];
    int red = pixel[byte], green = pixel[apart + byte], blue = pixel[2 * apart + byte];
    if (opacity && MAX(red, MAX(green, blue)) - MIN(red, MIN(green, blue)) > MOST_TINT)
        return -1;
    return UINT8_MAX - (UINT8_MAX - (red + green + blue + 1) / 3) * opacity / UINT8_MAX;
}

static bool read_pixels(png_structp png, png_infop info, Geometry *geometry, Plane plane, Error *error) {
    png_bytepp rows = png_get_rows(png, info);
    int length = geometry->length, channels = png_get_channels(png, info),
        size = png_get_bit_depth(png, info) / 8;
    int byte = size == 2 ? level_byte(rows, length, channels) : 0, step = geometry_pixel_step(plane);
    uint8_t bins[UINT8_MAX + 1], *out = geometry->planes[plane];
    for (int level = 0; level <= UINT8_MAX; level++)
        bins[level] = (uint8_t)((level + step / 2) / step);
    for (int i = 0; i < length; i++) {
        const uint8_t *row = rows[i];
        for (int j = 0; j < length; j++) {
            int level =
                channels * size == 1 ? row[j] : grey_level(row + channels * size * j, channels, size, byte);
            if (level < 0)
                return error_set(error,
                                 "the pixel in row %d, column %d is coloured, and only greys stand for bins",
                                 i + 1, j + 1);
            *out++ = bins[level];
        }
    }
    return true;
}

static bool take_image(png_structp png, png_infop info, Record *record, Geometry *geometry, Plane plane,
                       Error *error) {
    int width = (int)png_get_image_width(png, info), height = (int)png_get_image_height(png, info);
    if (width != height || (geometry->length && width != geometry->length))
        return error_set(error, "it is %d by %d pixels, but must have one for each pair of residues%s", width,
                         height, geometry->length ? ", as the distance image has" : "");
    if (!geometry->length && !planes_create(record, width, error))
        return false;
    *geometry = kind_geometry(record);
    read_texts(png, info, record);
    if ((int)strlen(record_get(record, "sequence")) != width)
        return error_set(error, "it is %d pixels wide, but its sequence has %zu residues: was it resized?",
                         width, strlen(record_get(record, "sequence")));
    return read_pixels(png, info, geometry, plane, error);
}

static bool decode(FILE *file, Record *record, Geometry *geometry, Plane plane, Error *error) {
    png_structp png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, error, on_png_error, on_png_warning,
                                               nullptr, on_png_memory, nullptr);
    png_infop info = png_create_info_struct(png);
    volatile bool done = error_set(error, "out of memory");
    if (info && !setjmp(png_jmpbuf(png))) {
        png_init_io(png, file);
        png_set_user_limits(png, LONGEST_CHAIN, LONGEST_CHAIN);
        png_set_chunk_cache_max(png, MOST_TEXTS);
        png_read_png(png, info, PNG_TRANSFORM_EXPAND, nullptr);
        done = take_image(png, info, record, geometry, plane, error);
    } else {
        error_prefix(error, "it is not a whole PNG of at most %d pixels a side", LONGEST_CHAIN);
    }
    png_destroy_read_struct(&png, &info, nullptr);
    return done;
}

static bool read_plane(const char *path, Record *record, Geometry *geometry, Plane plane, Error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    bool done = decode(file, record, geometry, plane, error) || error_prefix(error, "%s", path);
    fclose(file);
    return done;
}

bool images_read(const char *path, Record *record, Error *error) {
    char *stem = images_stem(path);
    Geometry geometry = {};
    bool done = true, present[PLANES] = {};
    for (Plane plane = 0; done && plane < (stem ? PLANES : 1); plane++) {
        char *own = stem ? path_of(stem, plane) : text_copy(path);
        present[plane] = plane == PLANE_DIST || access(own, F_OK) == 0;
        done = !present[plane] || read_plane(own, record, &geometry, plane, error);
        free(own);
    }
    free(stem);
    if (done) {
        doubt_bare_maps(&geometry, !present[PLANE_DIST_LOW] || !present[PLANE_DIST_HIGH],
                        !present[PLANE_SHARPNESS]);
        edits_open_intervals(&geometry);
        geometry_reconcile(&geometry);
    }
    return done;
}

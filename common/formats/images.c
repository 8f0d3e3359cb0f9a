#include "formats/images.h"

#include <png.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/output.h"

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

static bool encode(FILE *file, const Geometry *geometry, Plane plane, const png_text text[2], Error *error) {
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, error, on_png_error, NULL);
    png_infop info = png_create_info_struct(png);
    uint8_t *row = NEW(uint8_t, geometry->length);
    volatile bool done = error_set(error, "out of memory");
    if (info && !setjmp(png_jmpbuf(png))) {
        png_set_write_fn(png, file, on_png_bytes, NULL);
        png_set_IHDR(png, info, geometry->length, geometry->length, 8, PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE,
                     PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
        png_set_filter(png, 0, PNG_FILTER_NONE); /* the planes are runs of "far" between noisy patches */
        png_set_compression_strategy(png, Z_RLE);
        png_set_text(png, info, text, 2);
        png_write_info(png, info);
        write_rows(png, geometry, plane, row);
        png_write_end(png, NULL);
        done = true;
    }
    png_destroy_write_struct(&png, &info);
    free(row);
    return done;
}

bool images_write(const char *stem, const Geometry *geometry, const char *id, const char *sequence,
                  Error *error) {
    const png_text text[2] = {
        {.compression = PNG_ITXT_COMPRESSION_NONE, .key = "Title", .text = (char *)id},
        {.compression = PNG_TEXT_COMPRESSION_NONE, .key = "Sequence", .text = (char *)sequence}};
    bool done = true;
    for (Plane plane = 0; done && plane < PLANES; plane++) {
        char *path = text_format("%s.%s.png", stem, geometry_plane_name(plane));
        Output output;
        done = output_open(&output, path, error) &&
               (encode(output.file, geometry, plane, text, error) ||
                error_prefix(error, "cannot write %s", path)) &&
               output_close(&output, error);
        output_abandon(&output);
        free(path);
    }
    return done;
}

#include "stages/outdir.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "formats/listing.h"
#include "formats/summary.h"
#include "stages/results.h"

/* A file for each name, so that shards on different machines need no lock. A stamp is removed before its models
 * are touched and written after them all: wherever a run dies, none vouches for a mixture. */
static const char STAMPS[] = ".tdfold";

char *outdir_table_path(const Settings *settings) {
    Range shard = settings->shard;
    return text_format(shard.last > 1 ? "%s/summary-%d-of-%d.tsv" : "%s/summary.tsv", settings->fold.outdir,
                       shard.first, shard.last);
}

static char *stamp_path(const Outdir *outdir, const char *name) {
    return text_format("%s/%s/%s", outdir->path, STAMPS, name);
}

static char *file_path(const Outdir *outdir, const char *name, int rank, const char *ending) {
    return rank > 1 ? text_format("%s/%s.rank%d.%s", outdir->path, name, rank, ending)
                    : text_format("%s/%s.%s", outdir->path, name, ending);
}

static const char *model_ending(const Outdir *outdir) {
    return outdir->format == MODEL_FORMAT_CIF ? "cif" : "pdb";
}

bool outdir_open(Outdir *outdir, const Settings *settings, Error *error) {
    *outdir = (Outdir){settings->fold.outdir, .format = settings->fold.format};
    char *stamps = stamp_path(outdir, ""), *table = outdir_table_path(settings);
    bool done = output_make_folder(stamps, error) && output_open(&outdir->table, table, error);
    if (done)
        fputs("id\tlength\tmean_plddt\tseconds\terror\tfile\n", outdir->table.file);
    free(table);
    free(stamps);
    return done;
}

bool outdir_close(Outdir *outdir, Error *error) {
    return output_close(&outdir->table, error);
}

void outdir_destroy(Outdir *outdir) {
    output_abandon(&outdir->table);
}

/* The size of all the row's files, or -1 if one is missing. */
static json_int_t measure(const Outdir *outdir, const Row *row) {
    json_int_t bytes = 0;
    for (int64_t k = 0; bytes >= 0 && k < 2 * (int64_t)row->models; k++) {
        char *path = file_path(outdir, row->name, (int)(k / 2) + 1, k % 2 ? "json" : model_ending(outdir));
        struct stat status;
        bytes = stat(path, &status) == 0 ? bytes + status.st_size : -1;
        free(path);
    }
    return bytes;
}

/* Gives the size that the files had, or 0 if there is no sound stamp. */
static json_int_t read_stamp(const Outdir *outdir, Row *row) {
    char *path = stamp_path(outdir, row->name);
    json_t *stamp = json_load_file(path, 0, nullptr);
    const char *request = "";
    json_int_t bytes = 0;
    if (json_unpack(stamp, "{s:s, s:i, s:F, s:F, s:I}", "request", &request, "models", &row->models,
                    "mean_plddt", &row->plddt, "seconds", &row->seconds, "bytes", &bytes))
        bytes = 0;
    snprintf(row->request.hex, sizeof row->request.hex, "%s", request);
    json_decref(stamp);
    free(path);
    return bytes;
}

static bool write_stamp(const Outdir *outdir, const Row *row, Error *error) {
    char *path = stamp_path(outdir, row->name);
    Output output;
    bool done = output_open(&output, path, error);
    if (done) {
        output.is_expendable = true;
        fprintf(
            output.file,
            "{\"request\": \"%s\", \"models\": %d, \"mean_plddt\": %.2f, \"seconds\": %.3f, \"bytes\": %lld}\n",
            row->error ? "" : row->request.hex, row->models, row->plddt, row->seconds,
            (long long)measure(outdir, row));
        done = output_close(&output, error);
    }
    free(path);
    return done;
}

bool outdir_has(const Outdir *outdir, Row *row) {
    Row found = *row;
    json_int_t bytes = read_stamp(outdir, &found);
    bool same =
        bytes > 0 && text_equal(found.request.hex, row->request.hex) && bytes == measure(outdir, &found);
    if (same)
        *row = found;
    return same;
}

/* Removes the stamp, and the lower ranks that it lists and the new models will not replace. */
static bool retire(const Outdir *outdir, const Row *row, Error *error) {
    Row old = {.name = row->name};
    int ranks = read_stamp(outdir, &old) ? CLAMP(old.models, 0, MOST_SAMPLES * MOST_DECOYS) : 0;
    for (int k = 2 * row->models; k < 2 * ranks; k++) {
        char *path = file_path(outdir, row->name, k / 2 + 1, k % 2 ? "json" : model_ending(outdir));
        unlink(path);
        free(path);
    }
    char *path = stamp_path(outdir, row->name);
    bool done =
        unlink(path) == 0 || errno == ENOENT || error_set(error, "cannot remove %s: %s", path, strerror(errno));
    free(path);
    return done;
}

static bool write_file(char *path, ModelWriter *write, const Candidate *model, Error *error) {
    Output output;
    bool done = output_open(&output, path, error);
    if (done) {
        write(output.file, &model->chain, &model->about);
        done = output_close(&output, error);
    }
    free(path);
    return done;
}

/* The best model comes last, so that its summary shows the sequence to be finished. */
bool outdir_write(const Outdir *outdir, const Row *row, Candidate *const *models, Error *error) {
    bool done = retire(outdir, row, error);
    for (int rank = row->models; done && rank > 0; rank--)
        done = write_file(file_path(outdir, row->name, rank, model_ending(outdir)),
                          results_writer(outdir->format), models[rank - 1], error) &&
               write_file(file_path(outdir, row->name, rank, "json"), summary_write, models[rank - 1], error);
    return done && write_stamp(outdir, row, error);
}

bool outdir_list(Outdir *outdir, const Row *row, Error *error) {
    FILE *file = outdir->table.file;
    listing_field(file, row->id ? row->id : "", '\t');
    fprintf(file, "%.0d\t", row->length);
    if (row->models)
        fprintf(file, "%.2f", row->plddt);
    fprintf(file, "\t%.3f\t", row->seconds);
    listing_field(file, row->error ? row->error : "", '\t');
    if (row->models)
        fprintf(file, "%s.%s", row->name, model_ending(outdir));
    fputc('\n', file);
    return output_flush(&outdir->table, error);
}

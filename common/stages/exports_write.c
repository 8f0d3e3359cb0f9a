/* Apart from exports.c, so that only the tools that export link libpng and libzip, which slow a start. */
#include <stdlib.h>

#include "base/text.h"
#include "formats/images.h"
#include "formats/npz.h"
#include "stages/exports.h"

static bool write_in(const char *folder, const char *name, const char *ending,
                     bool (*write)(const char *, const Record *, Error *), const Record *record, Error *error) {
    char *path = folder ? text_format("%s/%s%s", folder, name, ending) : nullptr;
    bool done = !path || write(path, record, error);
    free(path);
    return done;
}

static char *sample_suffix(const Record *record) {
    long long sample = record_integer(record, "sample", 1);
    return record_integer(record, "samples", 1) > 1 ? text_format(".sample%lld", sample) : text_copy("");
}

/* Takes the name over. */
static bool write_named(const ExportSettings *settings, char *name, const Record *record, Error *error) {
    bool done = write_in(settings->png, name, "", images_write, record, error) &&
                write_in(settings->npz, name, ".npz", npz_write, record, error);
    free(name);
    return done;
}

bool exports_write(const ExportSettings *settings, Names *names, const Record *record, Error *error) {
    char *suffix = sample_suffix(record);
    bool done = write_named(settings, names_claim(names, record_get(record, "id"), suffix), record, error);
    free(suffix);
    return done;
}

bool exports_write_as(const ExportSettings *settings, const char *name, const Record *record, Error *error) {
    char *suffix = sample_suffix(record);
    bool done = write_named(settings, text_format("%s%s", name, suffix), record, error);
    free(suffix);
    return done;
}

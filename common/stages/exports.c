#include "stages/exports.h"

#include <stdlib.h>

#include "base/text.h"
#include "formats/images.h"
#include "formats/npz.h"
#include "formats/output.h"
#include "stages/settings.h"

const Option EXPORT_OPTIONS[] = {
    EXPORT_ENTRIES(offsetof(Settings, exports)),
    {0},
};

bool exports_wanted(const ExportSettings *settings) {
    return settings->png || settings->npz;
}

bool exports_prepare(const ExportSettings *settings, Error *error) {
    return (!settings->png || output_make_folder(settings->png, error)) &&
           (!settings->npz || output_make_folder(settings->npz, error));
}

static bool write_in(const char *folder, const char *name, const char *ending,
                     bool (*write)(const char *, const Record *, Error *), const Record *record, Error *error) {
    char *path = folder ? text_format("%s/%s%s", folder, name, ending) : NULL;
    bool done = !path || write(path, record, error);
    free(path);
    return done;
}

bool exports_write(const ExportSettings *settings, Names *names, const Record *record, Error *error) {
    long long sample = record_integer(record, "sample", 1);
    char *suffix =
        record_integer(record, "samples", 1) > 1 ? text_format(".sample%lld", sample) : text_copy("");
    char *name = names_claim(names, record_get(record, "id"), suffix);
    bool done = write_in(settings->png, name, "", images_write, record, error) &&
                write_in(settings->npz, name, ".npz", npz_write, record, error);
    free(name);
    free(suffix);
    return done;
}

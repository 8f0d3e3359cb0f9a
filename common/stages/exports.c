#include "stages/exports.h"

#include <stdlib.h>

#include "base/text.h"
#include "formats/images.h"
#include "formats/output.h"
#include "stages/settings.h"

const Option EXPORT_OPTIONS[] = {
    {"png", "DIR", "also write each plane as DIR/ID.PLANE.png", OPTION_TEXT, SETTING(exports.png)},
    {0},
};

bool exports_wanted(const ExportSettings *settings) {
    return settings->png;
}

bool exports_prepare(const ExportSettings *settings, Error *error) {
    return !settings->png || output_make_folder(settings->png, error);
}

bool exports_write(const ExportSettings *settings, Names *names, const Record *record, Error *error) {
    long long sample = record_integer(record, "sample", 1);
    char *suffix =
        record_integer(record, "samples", 1) > 1 ? text_format(".sample%lld", sample) : text_copy("");
    char *name = names_claim(names, record_get(record, "id"), suffix),
         *stem = text_format("%s/%s", settings->png, name);
    Geometry geometry = kind_geometry(record);
    bool done = images_write(stem, &geometry, record_get(record, "id"), record_get(record, "sequence"), error);
    free(stem);
    free(name);
    free(suffix);
    return done;
}

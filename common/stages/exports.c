#include "stages/exports.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "formats/output.h"
#include "protein/geometry.h"
#include "stages/settings.h"

const Option EXPORT_OPTIONS[] = {
    EXPORT_ENTRIES(offsetof(Settings, exports)),
    {},
};

bool exports_wanted(const ExportSettings *settings) {
    return settings->png || settings->npz;
}

bool exports_prepare(const ExportSettings *settings, Error *error) {
    return (!settings->png || output_make_folder(settings->png, error)) &&
           (!settings->npz || output_make_folder(settings->npz, error));
}

/* Takes the path over. */
static bool exists(char *path) {
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

bool exports_exist(const ExportSettings *settings, const char *name, bool sampled) {
    const char *suffix = sampled ? ".sample1" : "", *plane = geometry_plane_name(PLANE_DIST);
    return (!settings->png || exists(text_format("%s/%s%s.%s.png", settings->png, name, suffix, plane))) &&
           (!settings->npz || exists(text_format("%s/%s%s.npz", settings->npz, name, suffix)));
}

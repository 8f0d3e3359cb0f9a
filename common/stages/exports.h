/* The files that a geometry is written as, beside its record. */
#pragma once

#include "base/options.h"
#include "formats/names.h"
#include "formats/record.h"

typedef struct {
    const char *png, *npz; /* folders */
} ExportSettings;

/* The options' entries, for a table whose ExportSettings lie at `start`. */
#define EXPORT_ENTRIES(start)                                                                                  \
    {"png", "DIR", "also write each plane as DIR/ID.PLANE.png", OPTION_TEXT,                                   \
     .offset = (start) + offsetof(ExportSettings, png)},                                                       \
    {                                                                                                          \
        "npz", "DIR", "also write DIR/ID.npz, with distributions as trRosetta's", OPTION_TEXT,                 \
            .offset = (start) + offsetof(ExportSettings, npz)                                                  \
    }

extern const Option EXPORT_OPTIONS[]; /* for Settings */

bool exports_wanted(const ExportSettings *settings);
bool exports_prepare(const ExportSettings *settings, Error *error); /* makes the folders */
bool exports_write(const ExportSettings *settings, Names *names, const Record *geometry, Error *error);

/* The same under a name from names_reserve; and whether that name's first files are there. */
typedef bool Exporter(const ExportSettings *settings, const char *name, const Record *geometry, Error *error);
Exporter exports_write_as;
bool exports_exist(const ExportSettings *settings, const char *name, bool sampled);

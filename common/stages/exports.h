/* The files that a geometry is written as, beside its record. */
#pragma once

#include "base/options.h"
#include "formats/names.h"
#include "formats/record.h"

typedef struct {
    const char *png;
} ExportSettings;

extern const Option EXPORT_OPTIONS[];

bool exports_wanted(const ExportSettings *settings);
bool exports_prepare(const ExportSettings *settings, Error *error); /* makes the folders */
bool exports_write(const ExportSettings *settings, Names *names, const Record *geometry, Error *error);

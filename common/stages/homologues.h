/* What tdf-msa does: from an alignment file to a sequence record's evidence. */
#pragma once

#include "stages/settings.h"

extern const Option HOMOLOGUE_OPTIONS[];

/* Adds `profile`, `rows` and what contact_maps.h lists. The record's sequence must be the alignment's query or
 * a part of it; an empty record becomes the query's. */
bool homologues_attach(const EvidenceSettings *settings, const char *path, Record *record, Error *error);

int homologues_run(const Settings *settings); /* gives the exit status */

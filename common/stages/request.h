/* A digest of all that a sequence's models depend on, by which a rerun knows its finished work. */
#pragma once

#include "stages/model.h"

/* Each gives an empty digest if the request cannot be told, as when evidence comes through a pipe. */

/* The run's part: the release, the options that change results, and the files that all records share. */
Digest request_of_run(const Command *command, const Settings *settings);

/* Adds the record, its own evidence and the weights that the model has loaded from stage `first` on. */
Digest request_of_record(Digest run, const Settings *settings, const Record *record, const Model *model,
                         Stage first);

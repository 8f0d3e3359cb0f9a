/* tdf-predict's way from a sequence to its evidence: the alignment, a first pass, and threading. */
#pragma once

#include "stages/pipeline.h"
#include "stages/threader.h"

extern const Option PASS_OPTIONS[];

/* Admits the record, adds the evidence that the settings name, and runs the pipeline on it. */
Outcome passes_run(Session *session, Threader *threader, Record *record, const Delivery *delivery,
                   Error *error);

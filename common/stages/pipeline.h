/* Takes one record through a run of stages: checks it, loads its model, rehearses, computes. */
#pragma once

#include "stages/stage.h"

/* Receives each result, and on the way each geometry if `wants_geometry`; the record lasts for the call. False
 * ends the pipeline's work on this record. */
typedef struct {
    bool (*deliver)(void *receiver, Record *record, bool is_result, bool last_sample, Error *error);
    void *receiver;
    bool wants_geometry;
} Delivery;

typedef enum {
    OUTCOME_DONE,
    OUTCOME_FAILED, /* this record did; the next may not */
    OUTCOME_FATAL,  /* so would every other */
} Outcome;

/* Whether the record is of a kind that the stages take. */
bool pipeline_takes(const Settings *settings, const Record *record, Error *error);

/* Cuts the record to --range, and checks that the stages can take it. */
bool pipeline_admit(const Settings *settings, Record *record, Error *error);

/* For a record that has been admitted. */
Outcome pipeline_run(Session *session, Record *record, const Delivery *delivery, Error *error);

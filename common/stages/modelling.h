/* From a frames record to models, on the host. */
#pragma once

#include "formats/record.h"
#include "protein/target.h"

/* One model: a chain, and the metadata for its files. */
typedef struct {
    Record about;
    Chain chain;
} Candidate;

/* What will become of one frames record. It keeps none of the record's memory. */
typedef struct {
    Candidate network; /* the EGNN's backbone */
    Target target;     /* zero if the record is not to be relaxed */
    int count;
    Candidate *models; /* from the lowest energy up; nullptr until the result is finished */
} Result;

/* Quick. False is that record's own failure. */
bool result_create(Result *result, const Record *frames, Error *error);

/* The slow part, which cannot fail. Different results may be finished at once. */
void result_finish(Result *result);

void result_destroy(Result *result);

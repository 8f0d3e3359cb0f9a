/* Records as tab-separated text. */
#pragma once

#include <stdio.h>

#include "formats/record.h"

#define LISTING_HEADER "record\tkind\tid\tsample\tlength\tmodel\tcontents\n"
#define LISTING_METADATA_HEADER "record\tkey\tvalue\n"
#define LISTING_COMPARE_HEADER "id\ttensor\terror\tlargest\tverdict\n"

void listing_line(FILE *file, int64_t number, const Record *record);
void listing_metadata(FILE *file, int64_t number, const Record *record);

/* Each tensor as a comment line and then a line for each row of its last axis. */
void listing_values(FILE *file, const Record *record);

/* A line on how one of a record's arrays differs from `expected`, which may be nullptr. Gives whether it is
 * within the tolerance. */
bool listing_compare(FILE *file, const Record *record, const Array *array, const Array *expected,
                     double tolerance);

/* A user's text as one field, and then `end`. */
void listing_field(FILE *file, const char *text, char end);

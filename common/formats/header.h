/* The JSON header of a safetensors record. No size in it is trusted. */
#pragma once

#include "formats/record.h"

/* Adds the metadata, and the arrays without their data, in the order of that data, whose size it gives. */
bool header_parse(const char *text, size_t length, Record *record, size_t *data_size, Error *error);

/* For free(). `order` lists the record's arrays as their data will follow. */
char *header_format(const Record *record, const Array *const *order);

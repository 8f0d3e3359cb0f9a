/* A record's bytes: an 8-byte length, a JSON header, the data. No size in a header is trusted. */
#pragma once

#include <stdio.h>

#include "formats/input.h"
#include "formats/record.h"

/* Whether the input's next bytes look like the start of one. */
bool safetensors_follows(Input *input);

/* The record starts empty, and is the caller's to destroy whatever the result. */
ReadResult safetensors_read(Input *input, Record *record, Error *error);
bool safetensors_map(const char *path, Record *record, Error *error); /* read-only; the file is one record */

/* Failures stay in the file's error flag. */
void safetensors_write(FILE *file, const Record *record);

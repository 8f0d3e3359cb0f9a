/* The file that a --sequence option names. */
#pragma once

#include "formats/record.h"

/* Appends a record for each of the file's: a sequence that has passed kind_check, or an error with its id.
 * False if the file as a whole is at fault. The records are the caller's to destroy, whatever the result. */
bool sequences_read(const char *path, Record **records, int *count, Error *error);

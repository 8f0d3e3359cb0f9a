/* Lengths and checksums stop nearly every mutation at the door, so these work them out for a case. Each writes
 * the case to the file, and leaves one that is already in the real format as it is. */
#pragma once

#include <stdio.h>

#include "base/common.h"

typedef void Wrapper(FILE *file, const uint8_t *bytes, size_t size);

Wrapper wrap_nothing;
Wrapper wrap_record;    /* a first line that starts with '{' is a record's header, and the rest its data */
Wrapper wrap_array;     /* an .npy file becomes an archive's dist and, from a second magic on, its omega */
Wrapper wrap_checksums; /* of a PNG's chunks */

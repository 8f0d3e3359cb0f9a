/* The files that people give in place of those that we read, known by their first bytes. */
#pragma once

#include "base/common.h"

enum { SIGNATURE_BYTES = 64 };

/* What the file is and what to do about it, to follow "FILE is"; nullptr if it is none of them. */
const char *signature_describe(const uint8_t *start, size_t count);

/* Each reader under test, with the first things that the tools do to what it gives. */
#pragma once

#include "base/common.h"

/* Hands the bytes to the reader of that name as a file. It returns whether or not the reader accepts them, and
 * aborts if the reader breaks a promise. Gives the number of records, entries or hits that were accepted. */
int fuzz_read(const char *target, const uint8_t *bytes, size_t size);

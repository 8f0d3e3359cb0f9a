/* A function that can fail takes an Error last and returns false or nullptr. Only a tool's main exits. */
#pragma once

#include <stdarg.h>

#include "base/common.h"

typedef struct {
    char message[1024];
} Error;

/* Both return false, so that a caller can `return error_set(...)`. */
PRINTF(2) bool error_set(Error *error, const char *format, ...);
PRINTF(2) bool error_prefix(Error *error, const char *format, ...); /* puts "context: " in front */

/* For work that goes on after a failure, and is checked at its end: only the first cause is kept. */
void error_keep_first(Error *error, bool *failed, const char *format, va_list arguments);

/* Writes "tool: message" to stderr, with control characters made harmless. */
PRINTF(1) void error_report(const char *format, ...);

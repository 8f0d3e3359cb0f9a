/* Strings. */
#pragma once

#include <stdarg.h>

#include "base/common.h"

/* New strings, for free(). */
PRINTF(1) char *text_format(const char *format, ...);
char *text_vformat(const char *format, va_list arguments);
char *text_copy(const char *text);

bool text_equal(const char *a, const char *b); /* false if either is nullptr */
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);

/* The whole text as a number; false if it is anything else. */
bool text_to_integer(const char *text, int64_t *value);
bool text_to_real(const char *text, double *value);

/* Turns tabs, line ends and escapes into spaces, so that a user's text stays in its line or column. */
void text_blank_controls(char *text);

/* The length of the longest prefix of at most `limit` bytes that ends between two UTF-8 characters. */
size_t text_fit(const char *text, size_t limit);

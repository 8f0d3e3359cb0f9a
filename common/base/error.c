#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

bool error_set(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

bool error_prefix(Error *error, const char *format, ...) {
    Error cause = *error;
    char context[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return error_set(error, "%s: %s", context, cause.message);
}

void error_keep_first(Error *error, bool *failed, const char *format, va_list arguments) {
    if (!*failed)
        vsnprintf(error->message, sizeof error->message, format, arguments);
    *failed = true;
}

void error_report(const char *format, ...) {
    char line[2 * sizeof(Error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_blank_controls(line);
    const char *erase_progress = isatty(STDERR_FILENO) ? "\r\033[K" : "";
    fprintf(stderr, "%s%s: %s\n", erase_progress, program_invocation_short_name, line);
}

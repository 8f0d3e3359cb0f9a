#include "base/progress.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/text.h"

enum { WIDTH = 75 }; /* without the colons: a line that wrapped could not be redrawn */

static const double FIRST_AFTER = 1, EVERY = 0.1; /* seconds */

Progress progress_start(bool quiet) {
    return (Progress){.enabled = !quiet && isatty(STDERR_FILENO), .began = machine_seconds()};
}

void progress_subject(Progress *progress, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    text_blank_controls(text);
    snprintf(progress->subject, sizeof progress->subject, "%.*s",
             (int)text_fit(text, sizeof progress->subject - 1), text);
    free(text);
}

void progress_detail(Progress *progress, const char *format, ...) {
    double now = machine_seconds();
    if (!progress->enabled || now < progress->began + FIRST_AFTER || now < progress->drawn + EVERY)
        return;
    char detail[28];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    int room = MAX(WIDTH - (int)(strlen(program_invocation_short_name) + strlen(detail)), 0);
    flockfile(stderr);
    fprintf(stderr, "\r\033[K%s: %.*s: %s", program_invocation_short_name,
            (int)text_fit(progress->subject, room), progress->subject, detail);
    progress->shown = true;
    funlockfile(stderr);
    progress->drawn = now;
}

void progress_erase(Progress *progress) {
    flockfile(stderr);
    if (progress->shown)
        fputs("\r\033[K", stderr);
    progress->shown = false;
    funlockfile(stderr);
}

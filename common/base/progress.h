/* One line on a terminal's stderr that long work keeps up to date. Short work and pipes see nothing. */
#pragma once

#include "base/common.h"

typedef struct {
    bool enabled, shown;
    double began, drawn; /* seconds */
    char subject[64];
} Progress;

Progress progress_start(bool quiet);

/* The line reads "tool: subject: detail". Setting the detail draws it. */
PRINTF(2) void progress_subject(Progress *progress, const char *format, ...);
PRINTF(2) void progress_detail(Progress *progress, const char *format, ...);
void progress_erase(Progress *progress); /* any thread may */

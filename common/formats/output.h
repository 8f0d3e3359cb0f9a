/* A file or stdout to write. A regular file appears whole or not at all. */
#pragma once

#include <stdio.h>

#include "base/error.h"

typedef struct {
    FILE *file;
    char *path;         /* for messages too */
    bool waits;         /* the bytes go to another file first; not for stdout, a device or a pipe */
    char *part;         /* that file's name, if it has one */
    bool is_expendable; /* set it if a power cut may empty the file: closing then does not wait for the disk */
} Output;

/* nullptr and "-" are stdout. */
bool output_open(Output *output, const char *path, Error *error);
bool output_is_terminal(const Output *output);
bool output_flush(Output *output, Error *error);

/* Each ends the output. The first puts the file in place; the second leaves what was there before. */
bool output_close(Output *output, Error *error);
void output_abandon(Output *output);

/* Makes a folder and those above it. */
bool output_make_folder(const char *path, Error *error);

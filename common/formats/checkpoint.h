/* One part of a diffusers checkpoint: a folder with a JSON configuration and, for a network, its weights. */
#pragma once

#include "formats/weights.h"

typedef struct {
    char *path; /* of the configuration */
    struct json_t *config;
    Record file;
    Record weights; /* the same arrays, under their bare names */
    Digest digest;  /* of both */
} CheckpointPart;

/* `weights` is the file's name without its ending, or nullptr for none. Half-precision variants are found too.
 */
bool checkpoint_open(CheckpointPart *part, const char *folder, const char *config, const char *weights,
                     Error *error);
void checkpoint_close(CheckpointPart *part);

/* A value of the configuration; of a list, its nth. A boolean is a number, and so is one in quotes. */
double checkpoint_number(const CheckpointPart *part, const char *key, int n, double otherwise);
const char *checkpoint_text(const CheckpointPart *part, const char *key, const char *otherwise);

/* Whether the keys of `expected`, a JSON object, are absent or have those values: what we do not implement. */
bool checkpoint_expect(const CheckpointPart *part, const char *expected, Error *error);

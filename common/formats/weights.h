/* Files of weights: one mapped record each, checked against the digest in its metadata. */
#pragma once

#include "formats/safetensors.h"

typedef struct {
    char hex[33];
} Digest;

/* Of the arrays' names, types, shapes and data, whatever their order. */
Digest weights_digest(const Record *record);
Digest weights_join_digests(const char *first, const char *second);

/* Rounds each array of floats to half precision. It fails on a value that a half cannot hold. */
bool weights_halve(Record *record, Error *error);

/* Marks the record as weights and stores its digest in it. */
void weights_seal(Record *record);

/* Maps a file and computes its digest. If the file was sealed, the two digests must agree. */
bool weights_open(const char *path, Record *record, Digest *digest, Error *error);

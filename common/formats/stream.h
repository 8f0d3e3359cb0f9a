/* Records end to end, numbered so that a cut is noticed. The format is in tdf(5). */
#pragma once

#include "formats/output.h"
#include "formats/safetensors.h"

enum { STREAM_VERSION = 1 };

typedef struct {
    Input *input;
    int64_t next_index; /* 0 between one tool's output and the next, where `cat` joined them */
    int64_t count;
} StreamReader;

/* A safetensors file that no tool numbered counts as a stream of one. */
ReadResult stream_read(StreamReader *reader, Record *record, Error *error);

/* Whether the next read will give READ_END. It waits for input only after a record marked last. */
bool stream_at_end(StreamReader *reader);

typedef struct {
    Output *output;
    int64_t next_index;
} StreamWriter;

/* Stamps the record with the version and its place, writes it and flushes. */
bool stream_write(StreamWriter *writer, Record *record, bool last, Error *error);

/* Writes a record as a file of its own, and makes its folder. */
bool stream_save(Record *record, const char *path, Error *error);

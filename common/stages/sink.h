/* A tool's output, and its account of the records that failed. */
#pragma once

#include <pthread.h>

#include "formats/stream.h"

typedef struct {
    Output output;
    StreamWriter stream;
    bool is_stream;
    int64_t written, failed, failed_upstream;
    Error last_failure, first_upstream;
    int64_t repeats; /* failures with the same cause as the last, which were not shown */
    pthread_t watcher;
    int stop; /* an event that ends the watcher; to cancel it would load a library first */
    bool is_watched;
} Sink;

/* `path` may be nullptr, for stdout. A stream is refused if it would go to a terminal. */
bool sink_open(Sink *sink, const char *path, bool is_stream, Error *error);

/* While a sink is watched, the process gets its SIGPIPE as soon as the pipe's reader is gone, and not at the
 * next write, which may be minutes away. A stream is watched from its opening until its last record. */
void sink_watch(Sink *sink);
void sink_stop_watching(Sink *sink);

/* Counts a result, and writes it if the output is a stream. False means that the output is lost. */
bool sink_put(Sink *sink, Record *record, bool last, Error *error);

/* The same for an error record, which it reports unless it is an earlier tool's. */
bool sink_fail(Sink *sink, Record *record, bool upstream, bool last, Error *error);

/* Gives the exit status. `lost` is why the run stopped early, or nullptr. A file is put in place only if the
 * run ended and something worked, so a run that fails outright leaves an older result alone. */
int sink_close(Sink *sink, const Error *lost);

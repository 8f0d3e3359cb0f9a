#include "stages/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

static void *watch(void *sink) {
    struct pollfd events[] = {{.fd = STDOUT_FILENO}, /* only errors are asked for */
                              {((Sink *)sink)->stop, POLLIN, 0}};
    while (poll(events, COUNT(events), -1) < 0 && errno == EINTR)
        continue;
    if (events[0].revents & POLLERR)
        kill(getpid(), SIGPIPE);
    return nullptr;
}

static bool goes_to_pipe(const Sink *sink) {
    struct stat status;
    return sink->output.file == stdout && fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

void sink_watch(Sink *sink) {
    if (sink->is_watched || !goes_to_pipe(sink) || (sink->stop = eventfd(0, EFD_CLOEXEC)) < 0)
        return;
    sink->is_watched = pthread_create(&sink->watcher, nullptr, watch, sink) == 0;
    if (!sink->is_watched)
        close(sink->stop);
}

void sink_stop_watching(Sink *sink) {
    if (!sink->is_watched)
        return;
    eventfd_write(sink->stop, 1);
    pthread_join(sink->watcher, nullptr);
    close(sink->stop);
    sink->is_watched = false;
}

/* The next tool cannot start on our last record until it knows that no other stream follows. So the pipe ends
 * now, and not once this process has given back its memory. */
static void hang_up(const Sink *sink) {
    int nowhere = goes_to_pipe(sink) ? open("/dev/null", O_WRONLY) : -1;
    if (nowhere >= 0) {
        dup2(nowhere, STDOUT_FILENO);
        close(nowhere);
    }
}

static bool write_record(Sink *sink, Record *record, bool last, Error *error) {
    if (last)
        sink_stop_watching(sink);
    if (sink->is_stream && !stream_write(&sink->stream, record, last, error))
        return false;
    if (sink->is_stream && last)
        hang_up(sink);
    return true;
}

bool sink_open(Sink *sink, const char *path, bool is_stream, Error *error) {
    *sink = (Sink){.stream = {.output = &sink->output}, .is_stream = is_stream};
    if (!output_open(&sink->output, path, error))
        return false;
    if (is_stream)
        sink_watch(sink);
    if (!is_stream || !output_is_terminal(&sink->output))
        return true;
    output_abandon(&sink->output);
    return error_set(error, "the output is a binary stream: pipe it to the next tool, or use -o FILE");
}

bool sink_put(Sink *sink, Record *record, bool last, Error *error) {
    sink->written++;
    return write_record(sink, record, last, error);
}

static void report_repeats(Sink *sink) {
    if (sink->repeats)
        error_report("and the same for %lld more", (long long)sink->repeats);
    sink->repeats = 0;
}

bool sink_fail(Sink *sink, Record *record, bool upstream, bool last, Error *error) {
    const char *id = record_get(record, "id"), *cause = record_get_or(record, "error", "no cause is given");
    Error whole;
    error_set(&whole, "%.*s%s%s", id ? (int)text_fit(id, 80) : 0, id ? id : "", id ? ": " : "", cause);
    if (upstream) {
        if (!sink->failed_upstream++)
            error_set(&sink->first_upstream, "%.40s: %.900s", record_get_or(record, "tool", "an earlier tool"),
                      whole.message);
    } else if (sink->failed++ && text_equal(cause, sink->last_failure.message) && sink->is_stream) {
        sink->repeats++; /* their ids are in the stream */
    } else {
        report_repeats(sink);
        error_report("%s", whole.message);
        error_set(&sink->last_failure, "%s", cause);
    }
    return write_record(sink, record, last, error);
}

int sink_close(Sink *sink, const Error *lost) {
    sink_stop_watching(sink);
    report_repeats(sink);
    if (sink->failed_upstream == 1)
        error_report("a record failed earlier, in %s", sink->first_upstream.message);
    else if (sink->failed_upstream)
        error_report("%lld records failed earlier; the first in %s", (long long)sink->failed_upstream,
                     sink->first_upstream.message);
    Error error;
    if (!lost && sink->written && !output_close(&sink->output, &error))
        lost = &error;
    output_abandon(&sink->output);
    if (lost)
        error_report("%s", lost->message);
    return lost || sink->failed || sink->failed_upstream ? EXIT_FAILURE : EXIT_SUCCESS;
}

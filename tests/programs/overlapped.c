/* usage: overlapped WORKERS < FRAMES
 * Writes the models of a stream of frames records as a run on a GPU does: workers relax them while more arrive.
 */
#include <stdlib.h>

#include "formats/kinds.h"
#include "stages/results.h"
#include "stages/source.h"

int main(int argc, char **argv) {
    Output output;
    Error error;
    Results results = {&(FoldSettings){0}, &output, .workers = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0};
    Source source = {0};
    bool done = output_open(&output, NULL, &error);
    for (bool last = false; done && !last;) {
        Record record = {0};
        Result result;
        last = source_read(&source, &record).last;
        done = kind_check(&record, &error) && result_create(&result, &record, &error) &&
               results_add(&results, result, &error);
        record_destroy(&record);
    }
    done = done && results_flush(&results, &error) && output_close(&output, &error);
    if (!done)
        error_report("%s", error.message);
    results_destroy(&results);
    source_close(&source);
    return !done;
}

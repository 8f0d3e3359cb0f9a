/* Prints each stage's warm time and the memory planned, for each sequence of a FASTA file. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "stages/source.h"
#include "stages/stage.h"
#include "tensor/device.h"

enum { REPEATS = 3 };

static void run_stages(Session *s, const Record *record, double best[STAGES]) {
    Context *c = &s->context;
    Scope scope = context_scope(c);
    Job job = job_from_record(record);
    for (Stage stage = 0; stage < STAGES; stage++) {
        double began = machine_seconds();
        Job next = stage_run(s, stage, &job, 1);
        char byte;
        if (context_is_live(c)) {
            c->backend->download(c->backend, &byte, next.tensors[0].tensor.data, 1); /* waits for the device */
            best[stage] = fmin(best[stage], machine_seconds() - began);
        }
        job_keep(c, &next, scope);
        job_destroy(&job);
        job = next;
    }
    context_keep(c, scope, NULL, 0);
    job_destroy(&job);
}

static bool time_record(Session *s, const Record *record, Error *error) {
    double best[STAGES], total = 0;
    for (Stage stage = 0; stage < STAGES; stage++)
        best[stage] = INFINITY;
    context_rehearse(&s->context);
    run_stages(s, record, best);
    size_t planned = s->context.arena.peak;
    if (!context_reserve(&s->context, error))
        return false;
    for (int repeat = 0; repeat < REPEATS; repeat++)
        run_stages(s, record, best);
    printf("%zu", strlen(record_get(record, "sequence")));
    for (Stage stage = 0; stage < STAGES; total += best[stage++])
        printf("\t%.1f", 1e3 * best[stage]);
    printf("\t%.1f\t%.0f\n", 1e3 * total, 1e-6 * (double)planned);
    fflush(stdout);
    return context_check(&s->context, error);
}

int main(int argc, char **argv) {
    const Command command = {
        "stage-times", "FASTA", "Time each stage.", "stage-times --device cuda seq.fa", {COMMON_OPTIONS}};
    Settings settings = settings_default(STAGE_ENCODE, STAGE_FOLD);
    int status, count = 0;
    if (!options_parse(&command, argc, argv, &settings, &settings.inputs, &status))
        return status;
    machine_use_threads(settings.threads);
    Error error;
    Record *records = NULL;
    Backend *backend = device_open(settings.device, settings.precision, &error);
    Session session = {&settings, .context = context_create(backend)};
    bool done = backend && source_read_sequences(settings.inputs.count ? settings.inputs.items[0] : "-",
                                                 &records, &count, &error);
    puts("length\tencode ms\tdiffuse ms\tdecode ms\tscl ms\tfold ms\ttotal ms\tplanned MB");
    for (int k = 0; k < count; k++) {
        done = done && kind_check(&records[k], &error) &&
               model_load(&session.model, &settings, &records[k], backend, &error) &&
               time_record(&session, &records[k], &error);
        record_destroy(&records[k]);
    }
    free(records);
    free(settings.loras.items);
    model_destroy(session.model);
    if (backend) {
        context_destroy(&session.context);
        backend->destroy(backend);
    }
    if (!done)
        error_report("%s", error.message);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

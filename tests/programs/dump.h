/* What the programs that write out one step of training share. Each takes tdf-train's options, and writes to
 * its output the losses, and each variable's values before and after the step and its gradient. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formats/stream.h"
#include "training/trainer.h"

typedef struct {
    Record record;
    Error error;
    int number; /* of the chain in hand, with which its arrays' names begin */
    const void *subject;
} Dump;

static void dump_array(Dump *d, Array array) {
    const void *values = array.data;
    char *name = text_format("%d.%s", d->number, array.name);
    array.name = name;
    if (values)
        memcpy(record_add(&d->record, array, &d->error), values, array_bytes(&array));
    free(name);
}

static void dump_tensor(Trainer *t, Dump *d, const char *name, Tensor x) {
    Record host = {};
    context_to_record(&t->context, x, (Array){name, .rank = 1, .shape = {tensor_count(x)}}, &host);
    if (host.count)
        dump_array(d, host.arrays[0]);
    record_destroy(&host);
}

static bool dump_block(const Trainer *t, Dump *d, const char *prefix, float *block) {
    const Variables *v = &t->plan.variables;
    bool done = true;
    for (int k = 0; done && k < v->arrays.count; k++) {
        char *name = text_format("%s/%s", prefix, v->arrays.arrays[k].name);
        done = variables_download(v, &v->arrays.arrays[k], block, name, &d->record, &d->error);
        free(name);
    }
    return done;
}

static bool dump_step(Trainer *t, Dump *d, bool run_batch(Trainer *, Batch *, Dump *)) {
    const Variables *v = &t->plan.variables;
    Draw *draws = trainer_draw(t, 0);
    Batch batch = {draws, t->settings->batch, .learning = true};
    bool done =
        trainer_prepare(t, &d->error) && dump_block(t, d, "before", v->values) && run_batch(t, &batch, d);
    free(draws);
    for (int k = 0; k < MOST_TERMS; k++)
        if (t->terms[k])
            record_set(&d->record, t->terms[k], "%.9g", batch.terms[k]);
    return done && trainer_update(t, 1, &d->error) && dump_block(t, d, "gradient", v->gradients) &&
           dump_block(t, d, "after", v->values) && stream_save(&d->record, t->settings->output, &d->error);
}

static int dump_main(int argc, char **argv, bool run_batch(Trainer *, Batch *, Dump *)) {
    const Command command = {argv[0], "CHAINS", "Write one step of training.", "", {TRAIN_OPTIONS}};
    TrainSettings settings = train_settings_default();
    int status;
    if (!options_parse(&command, argc, argv, &settings, &settings.inputs, &status))
        return status;
    Trainer trainer;
    Dump dump = {};
    bool done = trainer_open(&trainer, &settings, &dump.error) && dump_step(&trainer, &dump, run_batch);
    if (!done)
        error_report("%s", dump.error.message);
    trainer_close(&trainer);
    record_destroy(&dump.record);
    free(settings.loras.items);
    free(settings.sizes.items);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

#include "training/run.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/output.h"
#include "training/resume.h"

enum { WARMING_STEPS = 300, MOST_FAILED_STEPS = 20 };

typedef struct {
    Trainer trainer;
    History history;
    Progress progress;
    double began, earlier_seconds; /* of this process; and spent before it */
    int earlier_steps;
    double sums[MOST_TERMS]; /* since the last report */
    int summed, failed_in_a_row;
} Run;

static double seconds_spent(const Run *run) {
    return run->earlier_seconds + machine_seconds() - run->began;
}

static double share_done(const Run *run, int steps) {
    const TrainSettings *s = run->trainer.settings;
    return s->steps ? (double)steps / s->steps : seconds_spent(run) / (60 * s->minutes);
}

/* It rises over a tenth of the run or 300 steps, holds until half way, and falls. */
static double rate_share(const Run *run) {
    int step = run->trainer.optimiser.steps;
    double rising = MAX((step + 1.0) / WARMING_STEPS, 10 * share_done(run, step + 1));
    double falling = 2 * (1 - share_done(run, step));
    return MIN(rising, CLAMP(falling, 0.01, 1));
}

static bool learn(Run *run, Error *error) {
    Trainer *t = &run->trainer;
    Draw *draws = trainer_draw(t, t->optimiser.steps);
    Batch batch = {draws, t->settings->batch, .learning = true};
    bool done = t->course->run(t, &batch, error) && trainer_update(t, rate_share(run), error) &&
                trainer_prepare(t, error);
    free(draws);
    double sum = 0;
    for (int k = 0; k < MOST_TERMS; k++)
        sum += batch.terms[k];
    for (int k = 0; k < MOST_TERMS && isfinite(sum); k++)
        run->sums[k] += batch.terms[k];
    run->summed += !!isfinite(sum);
    run->failed_in_a_row = isfinite(sum) ? 0 : run->failed_in_a_row + 1;
    return done && (run->failed_in_a_row < MOST_FAILED_STEPS ||
                    error_set(error, "the loss is no longer a number: try a lower --rate"));
}

static void show(Run *run) {
    const Trainer *t = &run->trainer;
    int steps = t->optimiser.steps, first = 0;
    while (!t->terms[first])
        first++;
    double each = (machine_seconds() - run->began) / (steps - run->earlier_steps);
    double left = t->settings->steps ? each * (t->settings->steps - steps)
                                     : 60 * t->settings->minutes - seconds_spent(run);
    progress_subject(&run->progress, "step %d", steps);
    progress_detail(&run->progress, "%s %.3f, %.1f chains a second, %.1f minutes left", t->terms[first],
                    run->sums[first] / MAX(run->summed, 1), t->settings->batch / each, MAX(left, 0) / 60);
}

static void append(History *history, char *text) {
    char *longer = text_format("%s%s", history->log, text);
    free(history->log);
    free(text);
    history->log = longer;
}

static void log_row(Run *run, const char *set, const double *sums, double count) {
    const Trainer *t = &run->trainer;
    append(&run->history,
           text_format("%d\t%lld\t%.1f\t%s", t->optimiser.steps,
                       (long long)t->optimiser.steps * t->settings->batch, seconds_spent(run), set));
    for (int k = 0; k < MOST_TERMS; k++)
        if (t->terms[k])
            append(&run->history, sums[k] == 0 ? text_copy("\tNA") : text_format("\t%.5f", sums[k] / count));
    append(&run->history, text_copy("\n"));
}

static bool validate(Run *run, Error *error) {
    Trainer *t = &run->trainer;
    Samples set = t->data.validation;
    double sums[MOST_TERMS] = {};
    for (int first = 0; first < set.count; first += t->settings->batch) {
        Draw *draws = NEW(Draw, t->settings->batch);
        Batch batch = {draws, .count = MIN(t->settings->batch, set.count - first)};
        for (int k = 0; k < batch.count; k++)
            draws[k] = (Draw){&set.items[first + k], first + k};
        bool done = t->course->run(t, &batch, error);
        free(draws);
        if (!done)
            return false;
        for (int k = 0; k < MOST_TERMS; k++)
            sums[k] += batch.terms[k] * batch.count;
    }
    if (set.count)
        log_row(run, "validation", sums, set.count);
    return true;
}

static bool write_log(const Run *run, Error *error) {
    Output output;
    if (!run->trainer.settings->log)
        return true;
    if (!output_open(&output, run->trainer.settings->log, error))
        return false;
    fputs(run->history.log, output.file);
    return output_close(&output, error);
}

static bool report(Run *run, bool with_checkpoint, Error *error) {
    if (run->summed)
        log_row(run, "training", run->sums, run->summed);
    memset(run->sums, 0, sizeof run->sums);
    run->summed = 0;
    if (!validate(run, error))
        return false;
    run->history.seconds = seconds_spent(run);
    return (!with_checkpoint || resume_save(&run->trainer, &run->history, error)) && write_log(run, error);
}

/* A first checkpoint shows at once whether the output can be written. */
static bool begin(Run *run, const char *checkpoint, Error *error) {
    Trainer *t = &run->trainer;
    bool resumes = !t->settings->overwrite && access(checkpoint, F_OK) == 0;
    if (!resumes && !t->settings->overwrite && access(t->result, F_OK) == 0)
        return error_set(error, "%s is there already; give --overwrite to replace it", t->result);
    run->history.log = text_copy("step\tchains\tseconds\tset");
    for (int k = 0; k <= MOST_TERMS; k++)
        if (k == MOST_TERMS || t->terms[k])
            append(&run->history, k < MOST_TERMS ? text_format("\t%s", t->terms[k]) : text_copy("\n"));
    if (resumes && !resume_load(t, &run->history, error))
        return false;
    if (!t->settings->quiet)
        error_report("%s step %d on %d chains in %d clusters; %d are for validation, and %d excluded",
                     resumes ? "resuming from" : "starting at", t->optimiser.steps, t->data.training.count,
                     t->data.clusters, t->data.validation.count, t->data.excluded);
    run->earlier_seconds = run->history.seconds;
    run->earlier_steps = t->optimiser.steps;
    run->began = machine_seconds();
    return trainer_prepare(t, error) && (resumes || report(run, true, error));
}

static bool train(Run *run, const char *checkpoint, Error *error) {
    Trainer *t = &run->trainer;
    const TrainSettings *s = t->settings;
    bool finished = false, stopped = false;
    while (!finished && !stopped) {
        if (!learn(run, error))
            return false;
        show(run);
        finished = share_done(run, t->optimiser.steps) >= 1;
        stopped = s->minutes && machine_seconds() - run->began >= 60 * s->minutes;
        if ((finished || stopped || t->optimiser.steps % s->every == 0) && !report(run, !finished, error))
            return false;
    }
    progress_erase(&run->progress);
    if (!t->course->save(t, error))
        return false;
    if (finished)
        unlink(checkpoint);
    else
        error_report("the time is up at step %d of %d; the same command goes on from there", t->optimiser.steps,
                     s->steps);
    return true;
}

int train_run(const TrainSettings *settings) {
    Run run = {.progress = progress_start(settings->quiet)};
    Error error;
    char *checkpoint = trainer_open(&run.trainer, settings, &error) ? resume_path(&run.trainer) : nullptr;
    bool done = checkpoint && begin(&run, checkpoint, &error) && train(&run, checkpoint, &error);
    progress_erase(&run.progress);
    if (!done)
        error_report("%s", error.message);
    trainer_close(&run.trainer);
    free(run.history.log);
    free(checkpoint);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

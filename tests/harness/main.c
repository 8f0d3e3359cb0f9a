/* Compares every operation of a device's back end with the plain one, and times them. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "base/options.h"
#include "base/text.h"
#include "tensor/cpu/cpu.h"
#include "tensor/device.h"
#include "tensor/plain.h"
#include "trial.h"

typedef struct {
    const char *device;
    int length, threads;
    bool time;
    Texts only;
} Harness;

static const int AWKWARD_LENGTHS[] = {5, 33, 50};
static const int GRADIENT_LENGTHS[] = {7, 37}; /* the first also for finite differences */
/* Relative RMS. */
static const double TOLERANCES[] = {
    [EXACT] = 1e-4, [ROUNDED] = 2e-3, [BYTES] = 2e-2, [SEVEN_BITS] = 3e-2, [TRANSFORMED_BYTES] = 6e-2};
/* A gradient of a few numbers may nearly cancel, so only single precision is held to it. */
enum { FEWEST_ROUNDED = 16 };
static const double TIES = 2e-3; /* the share of bins that may fall on the other side of an edge */

enum { MOST_BACKENDS = 16, TIMING_LENGTH = 150 };

/* The plain back end, made to note which operations the cases reach. */
static bool reached[OPERATION_COUNT];
static Backend unwatched;

#define X(name, Items, team)                                                                                   \
    static void watch_##name(Backend *backend, const void *items, int rows, int columns) {                     \
        reached[OPERATION_##name] = true;                                                                      \
        unwatched.run[OPERATION_##name](backend, items, rows, columns);                                        \
    }
OPERATIONS(X)
#undef X

static Backend *watched_plain() {
    Backend *plain = plain_create();
    unwatched = *plain;
#define X(name, Items, team) plain->run[OPERATION_##name] = watch_##name;
    OPERATIONS(X)
#undef X
    return plain;
}

static int count_unreached() {
    int count = 0;
#define X(name, Items, team)                                                                                   \
    count += !reached[OPERATION_##name] && printf("FAILED: no case reaches %s\n", #name);
    OPERATIONS(X)
#undef X
    return count;
}

/* The worst error of any result, as a share of what is allowed. */
static double excess(const Record *got, const Record *expected, double tolerance, size_t fewest,
                     double *worst_error) {
    double worst = got->count && got->count == expected->count ? 0 : INFINITY;
    for (int k = 0; isfinite(worst) && k < got->count; k++) {
        const Array *array = &got->arrays[k];
        double error = array_same_shape(array, &expected->arrays[k])
                           ? array_difference(array, &expected->arrays[k]).error
                           : NAN;
        double share = error / (array->type == TYPE_F32 ? tolerance : TIES);
        if (array_count(array) >= fewest && !(share <= worst)) {
            worst = share;
            *worst_error = error;
        }
    }
    return worst;
}

/* Prints a line for each back end that fails, or when timing for each. Gives the number of failures. */
static int run_case(const Harness *harness, const Case *which, int length, Mode mode, Context *contexts,
                    int count) {
    Error error;
    Trial plain = {&contexts[0], length, .time_limit = harness->time ? 1e-9 : 0, .mode = mode};
    int failures =
        !trial_run(&plain, which, &error) && printf("FAILED: %s on plain: %s\n", which->name, error.message);
    if (mode != VALUES && length == GRADIENT_LENGTHS[0])
        failures += gradients_check(&plain, which);
    for (Context *c = contexts + 1; c < contexts + count && plain.results.count; c++) {
        Trial trial = {c, length, .time_limit = harness->time ? 0.2 : 0, .mode = mode};
        bool mixed = c->backend->precision == PRECISION_MIXED, ran = trial_run(&trial, which, &error);
        double worst = 0;
        bool passed = ran && excess(&trial.results, &plain.results, TOLERANCES[mixed ? which->rounding : EXACT],
                                    mixed && mode ? FEWEST_ROUNDED : 0, &worst) <= 1;
        if (harness->time || !passed)
            printf("%s%s\t%d\t%s\t%s\t%.1e\t%.3f\t%.3f\t%.0f\t%s\n", which->name, mode ? " gradient" : "",
                   length, c->backend->name, mixed ? "mixed" : "f32", worst, 1e3 * plain.seconds,
                   1e3 * trial.seconds, 2e-9 * trial.multiplications / trial.seconds,
                   passed ? "ok"
                   : ran  ? "FAILED"
                          : error.message);
        failures += !passed;
        trial_destroy(&trial);
    }
    trial_destroy(&plain);
    return failures;
}

/* The plain back end first, then the device's at both precisions: for a CPU that is not being timed, with every
 * instruction set that it has. */
static int open_backends(const Harness *harness, Context *contexts) {
    int count = 0;
    contexts[count++] = context_create(watched_plain());
    bool every_set = text_equal(harness->device, "cpu") && !harness->time;
    for (int rank = 0; rank == 0 || (every_set && cpu_instruction_set(rank)); rank++)
        for (Precision precision = PRECISION_MIXED; precision <= PRECISION_F32; precision++) {
            Error error;
            Backend *backend = every_set ? cpu_create(cpu_instruction_set(rank), precision, &error)
                                         : device_open(harness->device, precision, &error);
            if (!backend) {
                error_report("%s", error.message);
                exit(EXIT_FAILURE);
            }
            contexts[count++] = context_create(backend);
        }
    return count;
}

static bool is_wanted(const Harness *harness, const Case *which) {
    for (int k = 0; k < harness->only.count; k++)
        if (strstr(which->name, harness->only.items[k]))
            return true;
    return harness->only.count == 0;
}

/* Gives the number of failures, and adds to `runs`. */
static int run_every_way(const Harness *harness, const Case *which, Context *contexts, int count, int *runs) {
    int fixed = harness->length ? harness->length : harness->time ? TIMING_LENGTH : 0, failures = 0;
    for (int k = 0; k < (fixed ? 1 : COUNT(AWKWARD_LENGTHS)); k++, *runs += count - 1)
        failures += run_case(harness, which, fixed ? fixed : AWKWARD_LENGTHS[k], VALUES, contexts, count);
    if (which->gradient == NO_GRADIENT || harness->time)
        return failures;
    int short_length = GRADIENT_LENGTHS[0],
        long_length = MIN(fixed ? fixed : GRADIENT_LENGTHS[1], GRADIENT_LENGTHS[1]);
    *runs += 3 * (count - 1);
    return failures + run_case(harness, which, short_length, INPUT_GRADIENTS, contexts, count) +
           run_case(harness, which, short_length, ALL_GRADIENTS, contexts, count) +
           run_case(harness, which, long_length, ALL_GRADIENTS, contexts, count);
}

int main(int argc, char **argv) {
    static const Option OPTIONS[] = {
        {"device", "cpu|cuda[:N]", "the back end to check (default cpu)", OPTION_TEXT,
         .offset = offsetof(Harness, device)},
        {"length", "L", "the chain length that sets the sizes", OPTION_INTEGER, offsetof(Harness, length),
         .least = 4, .most = 4096},
        {"threads", "N", "CPU threads", OPTION_INTEGER, offsetof(Harness, threads), .least = 1, .most = 1024},
        {"time", nullptr, "print each case's error and time", OPTION_FLAG, .offset = offsetof(Harness, time)},
        {},
    };
    const Command command = {"harness",
                             "[PART OF A CASE'S NAME]...",
                             "Compare each operation with its plain C form.",
                             "harness --time convolution",
                             {OPTIONS}};
    Harness harness = {.device = "cpu"};
    int status, failures = 0, runs = 0;
    if (!options_parse(&command, argc, argv, &harness, &harness.only, &status))
        return status;
    machine_use_threads(harness.threads);
    Context contexts[MOST_BACKENDS];
    int count = open_backends(&harness, contexts);
    puts("case\tlength\tback end\tprecision\terror\tplain ms\tms\tGFLOP/s\tverdict");
    const Case *tables[] = {GENERAL_CASES, PRODUCT_CASES, PROTEIN_CASES, TRAINING_CASES};
    for (int table = 0; table < COUNT(tables); table++)
        for (const Case *which = tables[table]; which->name; which++)
            failures += is_wanted(&harness, which) ? run_every_way(&harness, which, contexts, count, &runs) : 0;
    failures += harness.only.count ? 0 : count_unreached();
    printf("# %d comparisons on %d back ends; %d failed\n", runs, count - 1, failures);
    for (int k = 0; k < count; k++) {
        Backend *backend = contexts[k].backend;
        context_destroy(&contexts[k]);
        backend->destroy(backend);
    }
    return failures || !runs ? EXIT_FAILURE : EXIT_SUCCESS;
}

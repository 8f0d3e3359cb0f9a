/* Prints each stage's warm time, the arithmetic of its products and the memory planned, for each sequence of a
 * FASTA file. With --operations, it prints where the time goes instead. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "stages/sequences.h"
#include "stages/stage.h"
#include "tensor/device.h"

enum { MOST_KINDS = 256, NAME_SIZE = 64, WINOGRAD_SAVING = 4 };

typedef struct {
    Settings settings; /* first, as COMMON_OPTIONS expects */
    int repeats;
    bool operations;
} Request;

/* The multiplications that the back end carries out: those that may be of bytes, and the others. */
typedef struct {
    char name[NAME_SIZE];
    double seconds, bytes, others;
} Work;

/* The back end's table is replaced by one that counts, and its functions have no room for a context. */
static struct {
    Backend unwatched;
    bool waits;
    Work stage, kinds[MOST_KINDS];
} watch;

static void wait_for(Backend *backend, const void *result) {
    char byte;
    backend->download(backend, &byte, result, 1);
}

/* `result` is any address on the device. */
static void note(Backend *backend, Work work, double began, const void *result) {
    watch.stage.bytes += work.bytes;
    watch.stage.others += work.others;
    if (!watch.waits)
        return;
    wait_for(backend, result);
    Work *kind = watch.kinds;
    while (kind < watch.kinds + MOST_KINDS - 1 && *kind->name && strcmp(kind->name, work.name) != 0)
        kind++;
    work.seconds = kind->seconds + machine_seconds() - began;
    work.bytes += kind->bytes;
    work.others += kind->others;
    *kind = work;
}

static void count_layer(const Backend *backend, const Linear *layer, Tensor out, Work *work) {
    if (!layer)
        return;
    double count = (double)out.shape[0] * out.shape[1] * layer->outputs * linear_depth(layer);
    bool winograd = backend->on_host && layer->height == 3 && layer->width == 3;
    bool vnni = strstr(backend->name, "vnni") || strcmp(backend->name, "zen") == 0;
    bool bytes = backend->on_host && backend->reads_bytes && (layer->bytes.values || (layer->coarse && vnni));
    *(bytes ? &work->bytes : &work->others) += winograd ? count / WINOGRAD_SAVING : count;
    size_t used = strlen(work->name);
    snprintf(work->name + used, NAME_SIZE - used, " %d>%d", linear_depth(layer), layer->outputs);
}

static void watch_dense(Backend *backend, const Dense *d, Tensor out) {
    Work work = {.name = "dense"};
    count_layer(backend, d->layer, out, &work);
    count_layer(backend, d->then, out, &work);
    count_layer(backend, d->gate ? d->gate->layer : nullptr, out, &work);
    double began = machine_seconds();
    watch.unwatched.dense(backend, d, out);
    note(backend, work, began, out.data);
}

static void watch_product(Backend *backend, const Linear *layer, Tensor in, int images, Tensor out) {
    Work work = {.name = "product"};
    count_layer(backend, layer, out, &work);
    double began = machine_seconds();
    watch.unwatched.product(backend, layer, in, images, out);
    note(backend, work, began, out.data);
}

static void watch_matmul(Backend *backend, const Matmul *m) {
    Work work = {.others = (double)tensor_count(m->out) * m->a.shape[2]};
    snprintf(work.name, NAME_SIZE, "matmul %dx%dx%d", m->a.shape[1], m->a.shape[2], m->b.shape[2]);
    double began = machine_seconds();
    watch.unwatched.matmul(backend, m);
    note(backend, work, began, m->out.data);
}

static void watch_attention(Backend *backend, const Attention *a) {
    Work work = {.others = 2.0 * (double)tensor_count(a->query) * a->key.shape[1]};
    snprintf(work.name, NAME_SIZE, "attention %dx%d", a->query.shape[1], a->key.shape[1]);
    double began = machine_seconds();
    watch.unwatched.attention(backend, a);
    note(backend, work, began, a->out.data);
}

static const void *arena;

#define X(operation, Items, team)                                                                              \
    static void watch_##operation(Backend *backend, const void *items, int rows, int columns) {                \
        double began = machine_seconds();                                                                      \
        watch.unwatched.run[OPERATION_##operation](backend, items, rows, columns);                             \
        note(backend, (Work){.name = #operation}, began, arena);                                               \
    }
OPERATIONS(X)
#undef X

static void start_watching(Backend *backend, bool waits) {
    watch.unwatched = *backend;
    watch.waits = waits;
    backend->matmul = watch_matmul;
    backend->dense = backend->dense ? watch_dense : nullptr;
    backend->product = backend->product ? watch_product : nullptr;
    backend->attention = backend->attention ? watch_attention : nullptr;
#define X(operation, Items, team) backend->run[OPERATION_##operation] = watch_##operation;
    OPERATIONS(X)
#undef X
}

static void run_stages(Session *s, const Record *record, Work best[STAGES]) {
    Context *c = &s->context;
    Scope scope = context_scope(c);
    Job job = job_from_record(record);
    memset(watch.kinds, 0, sizeof watch.kinds);
    arena = c->memory;
    for (Stage stage = 0; stage < STAGES; stage++) {
        watch.stage = (Work){};
        double began = machine_seconds();
        Job next = stage_run(s, stage, &job, 1);
        if (context_is_live(c)) {
            wait_for(c->backend, arena);
            watch.stage.seconds = fmin(best[stage].seconds, machine_seconds() - began);
            best[stage] = watch.stage;
        }
        job_keep(c, &next, scope);
        job_destroy(&job);
        job = next;
    }
    context_keep(c, scope, nullptr, 0);
    job_destroy(&job);
}

static void print_work(size_t length, const char *name, const Work *work, size_t planned) {
    printf("%zu\t%s\t%.1f\t%.2f\t%.2f\t%.0f\n", length, name, 1e3 * work->seconds, 2e-9 * work->bytes,
           2e-9 * work->others, 1e-6 * (double)planned);
}

static int slowest_first(const void *first, const void *second) {
    const Work *a = first, *b = second;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

static bool time_record(Session *s, const Record *record, int repeats, Error *error) {
    static const char *const NAMES[STAGES] = {"encode", "diffuse", "decode", "scl", "fold"};
    Work best[STAGES];
    for (Stage stage = 0; stage < STAGES; stage++)
        best[stage].seconds = INFINITY;
    context_rehearse(&s->context);
    run_stages(s, record, best);
    size_t planned = s->context.arena.peak, length = strlen(record_get(record, "sequence"));
    if (!context_reserve(&s->context, error))
        return false;
    for (int repeat = 0; repeat < repeats; repeat++)
        run_stages(s, record, best);
    qsort(watch.kinds, MOST_KINDS, sizeof(Work), slowest_first);
    for (int k = 0; k < MOST_KINDS && *watch.kinds[k].name; k++)
        print_work(length, watch.kinds[k].name, &watch.kinds[k], planned);
    for (Stage stage = 0; !watch.waits && stage < STAGES; stage++)
        print_work(length, NAMES[stage], &best[stage], planned);
    fflush(stdout);
    return context_check(&s->context, error);
}

int main(int argc, char **argv) {
    static const Option OPTIONS[] = {
        {"repeats", "N", "take the best of N runs (default 3)", OPTION_INTEGER, offsetof(Request, repeats),
         .least = 1, .most = 1000},
        {"operations", nullptr, "list the last run's operations, waiting for the device after each",
         OPTION_FLAG, .offset = offsetof(Request, operations)},
        {},
    };
    const Command command = {"stage-times",
                             "FASTA",
                             "Time each stage.",
                             "stage-times --device cuda seq.fa",
                             {OPTIONS, COMMON_OPTIONS}};
    Request request = {settings_default(STAGE_ENCODE, STAGE_FOLD), .repeats = 3};
    Settings *settings = &request.settings;
    int status, count = 0;
    if (!options_parse(&command, argc, argv, &request, &settings->inputs, &status))
        return status;
    machine_use_threads(settings->threads);
    Error error;
    Record *records = nullptr;
    Backend *backend = device_open(settings->device, settings->precision, &error);
    Session session = {settings, .context = context_create(backend)};
    bool done = backend && sequences_read(settings->inputs.count ? settings->inputs.items[0] : "-", &records,
                                          &count, &error);
    if (done)
        start_watching(backend, request.operations);
    puts("length\twork\tms\tGOP on bytes\tother GOP\tplanned MB");
    for (int k = 0; k < count; k++) {
        done = done && kind_check(&records[k], &error) &&
               model_load(&session.model, settings, &records[k], backend, &error) &&
               time_record(&session, &records[k], request.repeats, &error);
        record_destroy(&records[k]);
    }
    free(records);
    free(settings->loras.items);
    model_destroy(session.model);
    if (backend) {
        context_destroy(&session.context);
        backend->destroy(backend);
    }
    if (!done)
        error_report("%s", error.message);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

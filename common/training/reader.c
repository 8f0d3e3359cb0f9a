#include "training/reader.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "formats/stream.h"
#include "tensor/ops.h"

enum { MEASURED_CHAINS = 32 };

static const float LEAST_DEVIATION = 1e-3f;

typedef struct {
    const Reader *reader;
    const char *sequence;
    Record outputs; /* they may be the context's own memory */
} Pass;

static void read_whole(Trainer *t, void *argument) {
    Pass *r = argument;
    EsmOutputs x = esm_run(&t->context, &r->reader->esm, r->sequence);
    const int *roots = x.roots.shape;
    context_to_record(&t->context, x.hidden,
                      (Array){"hidden", .rank = 2, .shape = {x.hidden.shape[1], x.hidden.shape[2]}},
                      &r->outputs);
    context_to_record(&t->context, x.roots,
                      (Array){"roots", .rank = 3, .shape = {roots[0], roots[1], roots[2]}}, &r->outputs);
}

static bool compute(Trainer *t, const Reader *reader, const char *sequence, Record *kept, Error *error) {
    Pass r = {reader, .sequence = sequence};
    bool done = trainer_perform(t, read_whole, &r, error);
    if (done) {
        Array hidden = r.outputs.arrays[0], roots = r.outputs.arrays[1];
        roots.type = TYPE_U8;
        float *states = record_add(kept, hidden, error);
        uint8_t *bytes = record_add(kept, roots, error);
        done = states && bytes;
        if (done)
            memcpy(states, hidden.data, array_bytes(&hidden));
        for (size_t k = 0, count = done ? array_count(&roots) : 0; k < count; k++)
            bytes[k] = (uint8_t)(((const float *)roots.data)[k] * UINT8_MAX +
                                 0.5f); // NOLINT(bugprone-incorrect-roundings)
    }
    record_destroy(&r.outputs);
    return done;
}

bool reader_recall(Trainer *t, const Reader *reader, const Example *example, Record *kept, Error *error) {
    if (!reader->folder)
        return true;
    char *path = text_format("%s/%s.safetensors", reader->folder,
                             weights_join_digests(reader->digest.hex, example->sequence).hex);
    Digest digest;
    bool done = true;
    if (access(path, F_OK) == 0) {
        done = weights_open(path, kept, &digest, error);
        const Array *roots = record_find(kept, "roots");
        done = done && ((roots && roots->type == TYPE_U8 && roots->rank == 3 && record_find(kept, "hidden")) ||
                        error_set(error, "%s does not hold ESM-2's outputs", path));
    } else if ((done = compute(t, reader, example->sequence, kept, error)) && example->whole) {
        weights_seal(kept);
        done = stream_save(kept, path, error);
    }
    free(path);
    return done;
}

EsmOutputs reader_outputs(Context *c, const Reader *reader, const char *sequence, const Record *kept) {
    if (!kept->count)
        return esm_run(c, &reader->esm, sequence);
    return (EsmOutputs){context_from_array(c, record_find(kept, "hidden")),
                        op_from_bytes(c, context_from_array(c, record_find(kept, "roots")), 1.0f / UINT8_MAX)};
}

typedef struct {
    const Reader *reader;
    const char *sequence;
    double *sums; /* [2, features]: of the means, and of the means of squares */
    int features;
} Measuring;

/* x is [features, A, B]. */
static void add_moments(Context *c, Tensor x, int first, Measuring *m) {
    for (int power = 0; power < 2; power++) {
        Record host = {};
        Tensor sums = op_sums_along(c, power ? op_squares(c, x) : op_sums(c, x), 1);
        context_to_record(c, sums, (Array){"sums", .rank = 1, .shape = {x.shape[0]}}, &host);
        for (int k = 0; host.count && k < x.shape[0]; k++)
            m->sums[power * m->features + first + k] += array_value(host.arrays, k) / x.shape[1] / x.shape[2];
        record_destroy(&host);
    }
}

static void measure(Trainer *t, void *argument) {
    Measuring *m = argument;
    EsmOutputs x = esm_run(&t->context, &m->reader->esm, m->sequence);
    int length = x.hidden.shape[1];
    add_moments(&t->context, view_slice(view_slice(x.roots, 1, 1, length), 2, 1, length), 0, m);
    add_moments(&t->context, view_planes(x.hidden), x.roots.shape[0], m);
}

bool reader_measure(Trainer *t, const Reader *reader, FeatureSpread *spread, Error *error) {
    *spread =
        (FeatureSpread){reader->esm.layer_count * reader->esm.heads, .width = reader->esm.embedding.shape[2]};
    int features = spread->maps + spread->width, chains = MIN(MEASURED_CHAINS, t->data.training.count);
    Measuring m = {reader, .sums = NEW(double, 2 * features), .features = features};
    bool done = true;
    for (int n = 0; done && n < chains; n++) {
        Example example = example_plain(dataset_draw(&t->data, random_bits(trainer_key(t, "spread"), n)),
                                        t->settings->crop, 0);
        m.sequence = example.sequence;
        done = trainer_perform(t, measure, &m, error);
        example_destroy(&example);
    }
    spread->mean = NEW(float, features);
    spread->deviation = NEW(float, features);
    for (int k = 0; k < features; k++) {
        double mean = m.sums[k] / chains;
        spread->mean[k] = (float)mean;
        spread->deviation[k] =
            (float)sqrt(fmax(m.sums[features + k] / chains - mean * mean, 0)) + LEAST_DEVIATION;
    }
    free(m.sums);
    return done;
}

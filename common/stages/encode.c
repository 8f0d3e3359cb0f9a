#include "stages/encode.h"

#include <string.h>

#include "base/text.h"
#include "stages/stage.h"

const Option ENCODE_OPTIONS[] = {
    {"range", "A-B", "take only residues A to B of each sequence", OPTION_RANGE, SETTING(encode.range),
     .least = 1, .most = 1e6},
    {"keep-esm", nullptr, "add ESM-2's outputs to the embedding", OPTION_FLAG, SETTING(encode.keep_esm)},
    {"cache", "DIR", "where tdf-fetch put the language model", OPTION_TEXT, SETTING(encode.cache)},
    {},
};

static Tensor per_template(Tensor t, int length, int channels) {
    return tensor_given(t) ? view_reshaped(t, (int)(tensor_count(t) / length / channels), length, channels) : t;
}

/* Hints mean something only to the weights that were fitted with them: those of this digest, under this key. */
static bool has_hints(const Record *record, const char *key, const char *digest) {
    return text_equal(record_get(record, key), digest) && record_find(record, "hint_single") &&
           record_find(record, "hint_pair");
}

/* An alignment's contacts enter here, and only here: beside ESM-2's own, their errors would drown those. */
static void add_language(Session *s, const Job *in, Job *out, Evidence *evidence) {
    Context *c = &s->context;
    const Model *model = s->model;
    const char *sequence = job_sequence(in);
    const Array *rows = record_find(in->source, "rows");
    Reading reading =
        rows ? adapter_read_rows(c, &model->adapter, &model->esm, sequence, rows->data, (int)rows->shape[0])
             : adapter_read(c, &model->adapter, &model->esm, sequence);
    Tensor odds = job_get(c, in, "odds");
    bool fuses = tensor_given(odds) && tensor_given(evidence->contacts) &&
                 has_hints(in->source, "hints_from", record_get(&model->fusion_file.record, "hints_from"));
    evidence->language = adapter_run(c, &model->adapter, reading, fuses ? (Tensor){} : odds);
    if (fuses)
        evidence->language = fusion_run(
            c, &model->fusion, evidence->language,
            (Contacts){evidence->contacts, odds, job_get(c, in, "hint_single"), job_get(c, in, "hint_pair")});
    if (tensor_given(odds))
        evidence->contacts = (Tensor){};
    if (s->settings->encode.keep_esm) {
        job_put(c, out, "esm_hidden", reading.hidden, 2);
        job_put(c, out, "esm_maps", reading.maps, 3);
    }
}

void encode_run(Session *s, const Job *in, Job *out) {
    Context *c = &s->context;
    const Model *model = s->model;
    const char *sequence = job_sequence(in);
    int length = (int)strlen(sequence);
    Evidence evidence = {.contacts = job_get(c, in, "contacts")};
    evidence.templates = per_template(job_get(c, in, "template"), length, 9);
    evidence.match = per_template(job_get(c, in, "match"), length, 4);
    context_require(c, evidence.templates.shape[0] == evidence.match.shape[0], "template and match");
    if (model->has_language) {
        add_language(s, in, out, &evidence);
    } else if (has_hints(in->source, "hints_for", model->generator.digest.hex)) {
        evidence.language =
            (Language){.single = job_get(c, in, "hint_single"), .pair = job_get(c, in, "hint_pair")};
        evidence.contacts = (Tensor){}; /* the hints hold them, as these weights read them best */
    }
    Embedding embedding = encoder_run(c, &model->encoder, sequence, &evidence);
    job_put(c, out, "single", embedding.single, 2);
    job_put(c, out, "pair", embedding.pair, 3);
}

#include "training/pair_course.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/stream.h"
#include "stages/language.h"
#include "stages/model.h"
#include "training/blueprint.h"

static const double FRESH_RATE = 3e-3, TUNING_RATE = 4e-4, LORA_RATE = 3e-3, FOLDER_SHARE = 0.6;
static const unsigned LORAS = PART(UNET_LORA) | PART(TEXT_LORA);
static const char *const LANGUAGE_KEYS[] = {"language", "language_revision", "language_files"};

enum { GROUP_GENERATOR, GROUP_FOLDER };

static const char *const PREFIXES[] = {
    [PART_GENERATOR] = "generator.", [PART_ADAPTER] = "adapter.", [PART_FOLDER] = "folder."};

/* Opens a file, and takes from it the arrays of some parts. */
static bool take(Trainer *t, char *path, Record *file, unsigned parts, Error *error) {
    PairCourse *p = t->state;
    Digest digest;
    bool done = path && weights_open(path, file, &digest, error);
    free(path);
    if (!done)
        return false;
    t->digest = weights_join_digests(t->digest.hex, digest.hex);
    for (int k = 0; k < file->count; k++)
        for (int part = 0; part < COUNT(PREFIXES); part++)
            if (parts >> part & 1 && text_starts(file->arrays[k].name, PREFIXES[part]))
                record_borrow(&p->weights, file->arrays[k]);
    record_copy_metadata(&p->weights, file);
    return true;
}

static bool name_language(Trainer *t, Error *error) {
    PairCourse *p = t->state;
    Record other = {};
    char *path = model_path(t->settings->language, error);
    bool done = path && safetensors_map(path, &other, error) &&
                (record_get(&other, "language") || error_set(error, "%s names no language model", path));
    for (int k = 0; done && k < COUNT(LANGUAGE_KEYS); k++)
        record_set(&p->weights, LANGUAGE_KEYS[k], "%s", record_get_or(&other, LANGUAGE_KEYS[k], "main"));
    record_destroy(&other);
    free(path);
    return done;
}

/* Sets `*fresh` to the parts that have no weights yet. */
static bool read_model(Trainer *t, unsigned *fresh, Error *error) {
    PairCourse *p = t->state;
    const TrainSettings *s = t->settings;
    *fresh = train_parts(s->fresh);
    *fresh |= *fresh & PART(GENERATOR) || s->language ? PART(ADAPTER) : 0;
    char *folder = model_folder_path(s->model, error),
         *shipped = folder ? model_path("folder", error) : nullptr;
    p->folder_ships = text_equal(folder, shipped);
    free(shipped);
    if (!take(t, folder, &p->folder_file, PART(FOLDER) & ~*fresh, error) ||
        !take(t, model_path(s->model, error), &p->generator_file, ~PART(FOLDER) & ~*fresh, error) ||
        (s->language && !name_language(t, error)))
        return false;
    p->networks.has_language = record_get(&p->weights, "language");
    *fresh = p->networks.has_language && !adapter_exists(&p->weights) ? *fresh | PART(ADAPTER)
                                                                      : *fresh & ~PART(ADAPTER);
    t->digest = weights_join_digests(t->digest.hex, record_get_or(&p->weights, "language_files", ""));
    return true;
}

static bool choose_parts(Trainer *t, unsigned fresh, Error *error) {
    PairCourse *p = t->state;
    PairNetworks *w = &p->networks;
    const TrainSettings *s = t->settings;
    p->parts = train_parts(s->train);
    if (!p->parts)
        p->parts =
            s->warm_up ? PART(ADAPTER) : PART(GENERATOR) | PART(FOLDER) | (w->has_language ? PART(ADAPTER) : 0);
    if (p->parts & (PART(UNET) | PART(VAE)) || s->clip || s->loras.count)
        return error_set(
            error, "unet, vae, --clip and --lora are for a Stable Diffusion folder, and %s is none", s->model);
    if (!w->has_language && (p->parts & (PART(ADAPTER) | PART(TEXT_LORA)) || s->features))
        return error_set(error, "the model %s has no language model; --language gives it one", s->model);
    if (fresh & ~p->parts & ~(s->warm_up ? PART(GENERATOR) | PART(FOLDER) : 0))
        return error_set(error, "a network with fresh weights must be among those of --train");
    w->warms_up = s->warm_up;
    w->generator_learns = p->parts & ~PART(FOLDER);
    w->text_learns = p->parts & PART(TEXT_LORA);
    w->folder_learns = p->parts & PART(FOLDER);
    static const char *const NAMES[PAIR_TERMS] = {"generator", "contacts", "scl",     "trace", "frames",
                                                  "kl",        "peptide",  "residue", "lddt"};
    for (int k = 0; k < PAIR_TERMS; k++)
        t->terms[k] = k == TERM_GENERATOR || (k == TERM_CONTACTS) == w->warms_up ? NAMES[k] : nullptr;
    return true;
}

static bool load_language(Trainer *t, Error *error) {
    Reader *reader = &((PairCourse *)t->state)->networks.reader;
    esm_load(&reader->esm, &reader->parameters);
    return parameters_check(&reader->parameters, error) ||
           error_prefix(error, "cannot load the language model");
}

/* With a LoRA, it is loaded later, from the variables. */
static bool open_language(Trainer *t, Error *error) {
    PairCourse *p = t->state;
    Reader *reader = &p->networks.reader;
    Backend *backend = t->context.backend;
    reader->folder = t->settings->features;
    reader->digest = weights_join_digests(record_get_or(&p->weights, "language_files", ""),
                                          NUMBERED("precision", backend->precision));
    reader->parameters = parameters_create(backend, &reader->weights);
    const char *name = t->settings->language ? t->settings->language : t->settings->model;
    return language_load(name, &p->weights, t->settings->cache,
                         backend->reads_bytes && !p->networks.text_learns, &reader->weights, nullptr, error) &&
           (p->networks.text_learns || load_language(t, error));
}

static bool make_fresh(Trainer *t, unsigned fresh, Error *error) {
    PairCourse *p = t->state;
    const Esm *esm = &p->networks.reader.esm;
    Blueprint b;
    blueprint_parse(&b, t->settings->sizes);
    return (!(fresh & PART(GENERATOR)) ||
            blueprint_generator(&b, trainer_key(t, "generator"), &p->weights, error)) &&
           (!(fresh & PART(FOLDER)) || blueprint_folder(&b, trainer_key(t, "folder"), &p->weights, error)) &&
           (!(fresh & PART(ADAPTER)) ||
            blueprint_adapter(&b, esm->layer_count * esm->heads, esm->embedding.shape[2],
                              trainer_key(t, "adapter"), &p->weights, error));
}

/* Attention maps are small and unlike each other, so the adapter's first layers learn on standardised inputs.
 */
static bool plan_first_layers(Trainer *t, bool fresh, Rule rule, Error *error) {
    PairCourse *p = t->state;
    FeatureSpread spread;
    bool done = reader_measure(t, &p->networks.reader, &spread, error);
    for (int k = 0; done && k < 2; k++) {
        const Array *weight = record_find(&p->weights, k ? "adapter.state.weight" : "adapter.maps.weight"),
                    *bias = record_find(&p->weights, k ? "adapter.state.bias" : "adapter.maps.bias");
        bool fits = weight && bias && weight->rank == 2 &&
                    weight->shape[1] == (k ? spread.width : spread.maps) &&
                    (int64_t)array_count(bias) == weight->shape[0];
        done = fits ? plan_add_standardised(&t->plan, *weight, *bias, spread.mean + k * spread.maps,
                                            spread.deviation + k * spread.maps, fresh, rule, error)
                    : error_set(error, "the adapter was not made for this language model");
    }
    free(spread.mean);
    free(spread.deviation);
    return done;
}

static bool plan_networks(Trainer *t, unsigned fresh, Error *error) {
    PairCourse *p = t->state;
    const TrainSettings *s = t->settings;
    double rate = s->rate ? s->rate : fresh & ~PART(ADAPTER) || s->warm_up ? FRESH_RATE : TUNING_RATE;
    const Rule rules[] = {
        [PART_GENERATOR] = {METHOD_MUON, rate, GROUP_GENERATOR},
        [PART_ADAPTER] = {METHOD_MUON, s->adapter_rate ? s->adapter_rate : rate, GROUP_GENERATOR},
        [PART_FOLDER] = {METHOD_MUON, FOLDER_SHARE * rate, GROUP_FOLDER}};
    if (p->parts & PART(ADAPTER) && !plan_first_layers(t, fresh & PART(ADAPTER), rules[PART_ADAPTER], error))
        return false;
    for (const Array *array = p->weights.arrays; array < p->weights.arrays + p->weights.count; array++)
        for (int part = 0; part < COUNT(PREFIXES); part++)
            if (p->parts >> part & 1 && text_starts(array->name, PREFIXES[part]) &&
                !record_find(&t->plan.initial, array->name))
                plan_add(&t->plan, "", *array, rules[part]);
    const Array *hidden = record_find(&p->weights, "adapter.hidden.bias");
    if (s->warm_up && !blueprint_layer("head", PAIR_LOGITS, hidden ? (int)array_count(hidden) : 1,
                                       trainer_key(t, "head"), &p->head, error))
        return false;
    for (int k = 0; k < p->head.count; k++)
        plan_add(&t->plan, "", p->head.arrays[k], rules[PART_ADAPTER]);
    return true;
}

/* Every matrix of the UNet, and ESM-2's queries and values. */
static bool plan_loras(Trainer *t, Error *error) {
    PairCourse *p = t->state;
    const TrainSettings *s = t->settings;
    const Record *records[] = {&p->weights, &p->networks.reader.weights};
    Rule rule = {METHOD_MUON, s->rate ? s->rate : LORA_RATE, GROUP_GENERATOR};
    bool done = true;
    for (int n = 0; n < COUNT(records); n++)
        for (const Array *array = records[n]->arrays; done && array < records[n]->arrays + records[n]->count;
             array++) {
            bool wanted = n ? p->parts & PART(TEXT_LORA) && (text_ends(array->name, ".self.query.weight") ||
                                                             text_ends(array->name, ".self.value.weight"))
                            : p->parts & PART(UNET_LORA) && text_starts(array->name, "generator.unet.") &&
                                  text_ends(array->name, ".weight");
            if (wanted && array->rank >= 2 && array->rank <= 4)
                done = plan_add_lora(&t->plan, "", *array, s->rank, rule, trainer_key(t, "lora"), error);
        }
    return done;
}

static bool open_pair(Trainer *t, Error *error) {
    PairCourse *p = t->state = NEW(PairCourse, 1);
    unsigned fresh;
    t->result = text_copy(t->settings->output);
    return read_model(t, &fresh, error) && choose_parts(t, fresh, error) &&
           (!p->networks.has_language || open_language(t, error)) && make_fresh(t, fresh, error) &&
           (p->parts & LORAS ? plan_loras(t, error) : plan_networks(t, fresh, error));
}

static bool load_pair(Trainer *t, Error *error) {
    PairCourse *p = t->state;
    PairNetworks *w = &p->networks;
    p->parameters = trainer_parameters(t, &p->weights);
    p->head_parameters = trainer_parameters(t, &p->head);
    if (w->text_learns) {
        w->reader.parameters = trainer_parameters(t, &w->reader.weights);
        if (!load_language(t, error))
            return false;
    }
    if (w->has_language)
        adapter_load(&w->adapter, &p->parameters);
    if (w->warms_up) {
        w->head = parameters_linear(&p->head_parameters, "head");
    } else {
        encoder_load(&w->encoder, &p->parameters);
        unet_load(&w->unet, &p->parameters);
        decoder_load(&w->decoder, &p->parameters);
        scl_load(&w->scl, &p->parameters);
        egnn_load(&w->egnn, &p->parameters);
    }
    return (parameters_check(&p->parameters, error) && parameters_check(&p->head_parameters, error)) ||
           error_prefix(error, "cannot load %s", t->settings->model);
}

static void refresh_pair(Trainer *t) {
    PairCourse *p = t->state;
    parameters_refresh(&t->context, &p->parameters);
    parameters_refresh(&t->context, &p->head_parameters);
    parameters_refresh(&t->context, &p->networks.reader.parameters);
}

static bool run_pair(Trainer *t, Batch *batch, Error *error) {
    const PairNetworks *w = &((PairCourse *)t->state)->networks;
    Counts counts[2] = {};
    Lesson *lessons = pair_step_lessons(t, w, batch, counts);
    bool done = true;
    for (Lesson *lesson = lessons; lesson < lessons + batch->count; lesson++) {
        done = done && reader_recall(t, &w->reader, &lesson->example, &lesson->kept, error) &&
               trainer_perform(t, pair_step_run, lesson, error);
        pair_step_destroy(lesson);
    }
    free(lessons);
    return done;
}

static bool collect_model(Trainer *t, Record *out, Error *error) {
    PairCourse *p = t->state;
    bool with_folder = !p->folder_ships || (p->parts | train_parts(t->settings->fresh)) & PART(FOLDER);
    for (int k = 0; k < p->weights.count; k++)
        if (with_folder || !text_starts(p->weights.arrays[k].name, PREFIXES[PART_FOLDER]))
            record_borrow(out, p->weights.arrays[k]);
    record_copy_metadata(out, &p->weights);
    record_unset(out, "plddt_curve"); /* they were fitted to the old weights */
    record_unset(out, "noisy_plddt_curve");
    return plan_collect(&t->plan, out, error) && weights_halve(out, error);
}

static bool save_pair(Trainer *t, Error *error) {
    Record out = {};
    bool done = ((PairCourse *)t->state)->parts & LORAS ? plan_collect_factors(&t->plan, "", "", &out, error)
                                                        : collect_model(t, &out, error);
    char *options = train_settings_describe(t->settings);
    record_set(&out, "training", "%s", options);
    record_set(&out, "training_chains", "%lld", (long long)t->optimiser.steps * t->settings->batch);
    weights_seal(&out);
    done = done && stream_save(&out, t->result, error);
    free(options);
    record_destroy(&out);
    return done;
}

static void close_pair(Trainer *t) {
    PairCourse *p = t->state;
    Parameters *parameters[] = {&p->parameters, &p->head_parameters, &p->networks.reader.parameters};
    Record *records[] = {&p->weights, &p->head, &p->networks.reader.weights, &p->generator_file,
                         &p->folder_file};
    for (int k = 0; k < COUNT(parameters); k++)
        parameters_destroy(parameters[k]);
    for (int k = 0; k < COUNT(records); k++)
        record_destroy(records[k]);
    free(p);
}

const Course PAIR_COURSE = {open_pair, load_pair, refresh_pair, run_pair, save_pair, close_pair};

#include "training/settings.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "stages/model.h"
#include "tensor/device.h"
#include "training/blueprint.h"

#define AT(field) .offset = offsetof(TrainSettings, field)

const Option TRAIN_OPTIONS[] = {
    {"output", "PATH", "the weights or LoRA to write; for Stable Diffusion, a folder", OPTION_TEXT, AT(output),
     .letter = 'o'},
    {"overwrite", nullptr, "start again, even if the output or a checkpoint is there", OPTION_FLAG,
     AT(overwrite)},
    {"model", "NAME|PATH", "the model to start from (default " DEFAULT_MODEL ")", OPTION_TEXT, AT(model)},
    {"train", "PART,...",
     "what learns: generator, adapter and folder (default: all that the model has), or unet-lora and "
     "text-lora; "
     "for Stable Diffusion also unet or vae",
     OPTION_TEXT, AT(train)},
    {"fresh", "PART,...", "start these of generator, adapter and folder from random weights", OPTION_TEXT,
     AT(fresh)},
    {"size", "NAME=N,...", "a width or depth of a fresh network, such as widths=64,128,192", OPTION_TEXTS,
     AT(sizes)},
    {"language", "NAME|PATH", "give the model a fresh adapter, on the ESM-2 that this other model names",
     OPTION_TEXT, AT(language)},
    {"warm-up", nullptr, "train the adapter alone and quickly, through a head that is then thrown away",
     OPTION_FLAG, AT(warm_up)},
    {"rank", "N", "the LoRAs' rank (default 8)", OPTION_INTEGER, AT(rank), .least = 1, .most = 256},
    {"clip", "DIR", "CLIP with its image encoder, for Stable Diffusion's text-lora", OPTION_TEXT, AT(clip)},
    {"lora", "SLOT=PATH", "for Stable Diffusion: another frozen LoRA than the folder's, or none", OPTION_TEXTS,
     AT(loras)},
    {"steps", "N", "train for N steps", OPTION_INTEGER, AT(steps), .least = 1, .most = 1e9},
    {"minutes", "M", "train for M minutes; with --steps, stop then, to resume later", OPTION_REAL, AT(minutes),
     .least = 1e-3, .most = 1e7},
    {"rate", "R", "the highest learning rate (default: by what learns)", OPTION_REAL, AT(rate), .least = 1e-9,
     .most = 1},
    {"adapter-rate", "R", "the adapter's (default: the same)", OPTION_REAL, AT(adapter_rate), .least = 1e-9,
     .most = 1},
    {"batch", "N", "chains for each step (default 8)", OPTION_INTEGER, AT(batch), .least = 1, .most = 1024},
    {"crop", "L", "take at most L residues of a chain at a time (default 256)", OPTION_INTEGER, AT(crop),
     .least = SHORTEST_CHAIN, .most = 1024},
    {"lengths", "A-B", "learn only from chains of A to B residues", OPTION_RANGE, AT(lengths), .least = 1,
     .most = 1e6},
    {"exclude", "FASTA", "drop the training chains that resemble any of these sequences", OPTION_TEXT,
     AT(exclude)},
    {"validate", "FILE", "validate on these chains", OPTION_TEXT, AT(validate)},
    {"hold-out", "N", "or on N clusters, kept from training (default: a tenth, at most 32)", OPTION_INTEGER,
     AT(hold_out), .least = 0, .most = 1e6},
    {"every", "N", "validate, log and save a checkpoint every N steps (default 100)", OPTION_INTEGER, AT(every),
     .least = 1, .most = 1e9},
    {"log", "FILE", "keep a TSV table of the losses", OPTION_TEXT, AT(log)},
    {"seed", "N", "of every random choice (default 1)", OPTION_INTEGER, AT(seed), .least = 0, .most = 2e9},
    {"features", "DIR", "keep ESM-2's outputs here, so that a chain is read only once", OPTION_TEXT,
     AT(features)},
    {"cache", "DIR", "where tdf-fetch put the language model", OPTION_TEXT, AT(cache)},
    {"device", "auto|cpu|cuda[:N]", "where to compute (default auto: a GPU if there is one)", OPTION_TEXT,
     AT(device)},
    {"precision", PRECISION_NAMES, "rounded products (default), or exact ones", OPTION_CHOICE, AT(precision)},
    {"threads", "N", "CPU threads (default: all)", OPTION_INTEGER, AT(threads), .least = 1, .most = 1024},
    {"quiet", nullptr, "show no progress", OPTION_FLAG, AT(quiet), .letter = 'q'},
    {},
};

TrainSettings train_settings_default() {
    return (TrainSettings){.model = DEFAULT_MODEL,
                           .rank = 8,
                           .batch = 8,
                           .crop = 256,
                           .seed = DEFAULT_SEED,
                           .every = 100,
                           .hold_out = -1,
                           .device = "auto"};
}

static const unsigned UNKNOWN_PART = 1u << 31;

unsigned train_parts(const char *list) {
    unsigned parts = 0;
    for (; list; list = strchr(list, ',') ? strchr(list, ',') + 1 : nullptr) {
        char *word = text_format("%.*s", (int)strcspn(list, ","), list);
        int part;
        parts |= options_parse_choice(PART_NAMES, word, &part) ? 1u << part : UNKNOWN_PART;
        free(word);
    }
    return parts;
}

const char *train_settings_conflict(const TrainSettings *s) {
    const unsigned whole = PART(GENERATOR) | PART(ADAPTER) | PART(FOLDER);
    unsigned train = train_parts(s->train), fresh = train_parts(s->fresh);
    Blueprint sizes;
    if (!s->output || text_equal(s->output, "-"))
        return "name the result with -o";
    if (!s->steps && !s->minutes)
        return "say how long to train, with --steps or --minutes";
    if (train & UNKNOWN_PART)
        return "--train takes a list of " PART_NAMES;
    if (fresh & ~whole)
        return "--fresh takes a list of generator|adapter|folder";
    if (!blueprint_parse(&sizes, s->sizes))
        return "--size takes " BLUEPRINT_NAMES ", as in tdf-train(1)";
    if (s->sizes.count && !fresh && !s->language)
        return "--size is for a network that starts --fresh";
    if (train & ~whole && (train & whole || fresh || s->language))
        return "a LoRA is fitted on a model as it is: train the networks in a run of their own";
    if (s->warm_up && s->train && train != PART(ADAPTER))
        return "--warm-up trains the adapter alone";
    if (s->features && train & PART(TEXT_LORA))
        return "text-lora changes ESM-2's outputs, so --features cannot keep them";
    if (s->validate && s->hold_out >= 0)
        return "give either --validate or --hold-out";
    return device_is_name(s->device) ? nullptr : "--device takes auto, cpu, cuda or cuda:N";
}

char *train_settings_describe(const TrainSettings *s) {
    char *text =
        text_format("train=%s fresh=%s warm-up=%d rank=%d steps=%d minutes=%g rate=%g adapter-rate=%g batch=%d "
                    "crop=%d seed=%d lengths=%d-%d features=%d precision=%d",
                    s->train ? s->train : "", s->fresh ? s->fresh : "", s->warm_up, s->rank, s->steps,
                    s->steps ? 0 : s->minutes, s->rate, s->adapter_rate, s->batch, s->crop, s->seed,
                    s->lengths.first, s->lengths.last, !!s->features, s->precision);
    for (int k = 0; k < s->sizes.count; k++) {
        char *longer = text_format("%s %s", text, s->sizes.items[k]);
        free(text);
        text = longer;
    }
    return text;
}

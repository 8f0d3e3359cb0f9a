#include "training/blueprint.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/text.h"
#include "networks/egnn.h"
#include "protein/residues.h"

enum { WIDEST = 2048, HEADS = 4, TIME = 64, PAIR_OFFSETS = 65, EDGE_OFFSETS = 17, ATOM_LAYERS = 3 };

/* Gives how many numbers the list has, or 0 if one is not a multiple of `unit` up to `most`. */
static int parse_numbers(const char *list, int *numbers, int room, int unit, int most) {
    for (int count = 0; count < room; count++) {
        char *end;
        long number = strtol(list, &end, 10);
        if (number < 1 || number > most || number % unit || (*end && *end != ','))
            return 0;
        numbers[count] = (int)number;
        if (!*end)
            return count + 1;
        list = end + 1;
    }
    return 0;
}

bool blueprint_parse(Blueprint *b, Texts sizes) {
    *b = (Blueprint){{64, 128, 192},  {2, 5, 2},   3,          .single = 128, .pair = 32,  .encoder_layers = 4,
                     .adapter = 128,  .node = 128, .edge = 64, .atom = 64,    .blocks = 3, .graph_layers = 4,
                     .egnn_layers = 8};
    const struct {
        int *numbers, room, unit, most;
    } fields[] = {{b->widths, UNET_MOST_LEVELS, 4, WIDEST},
                  {b->depths, UNET_MOST_LEVELS, 1, UNET_MOST_BLOCKS},
                  {&b->single, 1, HEADS, WIDEST},
                  {&b->pair, 1, HEADS, WIDEST},
                  {&b->encoder_layers, 1, 1, ENCODER_MOST_LAYERS},
                  {&b->adapter, 1, 1, WIDEST},
                  {&b->node, 1, HEADS, WIDEST},
                  {&b->edge, 1, 2, WIDEST},
                  {&b->atom, 1, 1, WIDEST},
                  {&b->blocks, 1, 1, SCL_MOST_LAYERS},
                  {&b->graph_layers, 1, 1, SCL_MOST_LAYERS},
                  {&b->egnn_layers, 1, 1, EGNN_MOST_LAYERS}};
    int counts[COUNT(fields)] = {b->levels, b->levels};
    bool sound = true;
    for (int k = 0; sound && k < sizes.count; k++) {
        const char *equals = strchr(sizes.items[k], '=');
        char *name = text_format("%.*s", equals ? (int)(equals - sizes.items[k]) : 0, sizes.items[k]);
        int n = 0;
        sound = equals && options_parse_choice(BLUEPRINT_NAMES, name, &n) &&
                (counts[n] = parse_numbers(equals + 1, fields[n].numbers, fields[n].room, fields[n].unit,
                                           fields[n].most));
        free(name);
    }
    b->levels = counts[0];
    return sound && counts[0] == counts[1];
}

typedef struct {
    Record *weights;
    uint64_t key;
    Error *error;
    char prefix[64];
    bool failed;
} Maker;

#define ENTER(m, ...) snprintf((m)->prefix, sizeof(m)->prefix, __VA_ARGS__)

/* Each value is `mean`, plus a normal number times `spread` or, if that is negative, one that is even within
 * it. */
static void add(Maker *m, const char *name, const char *suffix, Array array, float mean, float spread) {
    char *whole = text_format("%s%s%s", m->prefix, name, suffix);
    array.name = whole;
    float *values = m->failed ? nullptr : record_add(m->weights, array, m->error);
    m->key = random_bits(m->key, 0);
    for (size_t k = 0; values && k < array_count(&array); k++)
        values[k] = mean + spread * (spread > 0 ? random_normal(m->key, k) : 2 * random_uniform(m->key, k) - 1);
    m->failed = !values;
    free(whole);
}

enum { PLAIN = 0, NO_BIAS = 1, ZERO = 2 };

static void layer(Maker *m, const char *name, Array weight, int flags) {
    float bound = flags & ZERO ? 0 : 1 / sqrtf((float)array_count(&weight) / (float)weight.shape[0]);
    add(m, name, ".weight", weight, 0, -bound);
    if (!(flags & NO_BIAS))
        add(m, name, ".bias", (Array){.rank = 1, .shape = {weight.shape[0]}}, 0, -bound);
}

static void linear(Maker *m, const char *name, int inputs, int outputs, int flags) {
    layer(m, name, (Array){.rank = 2, .shape = {outputs, inputs}}, flags);
}

static void convolution(Maker *m, const char *name, int inputs, int outputs) {
    layer(m, name, (Array){.rank = 4, .shape = {outputs, inputs, 3, 3}}, NO_BIAS);
}

static void norm(Maker *m, const char *name, int width) {
    add(m, name, ".weight", (Array){.rank = 1, .shape = {width}}, 1, 0);
    add(m, name, ".bias", (Array){.rank = 1, .shape = {width}}, 0, 0);
}

static void table(Maker *m, const char *name, int rows, int width) {
    add(m, name, ".weight", (Array){.rank = 2, .shape = {rows, width}}, 0, 1);
}

static void encoder(Maker *m, const Blueprint *b) {
    ENTER(m, "generator.encoder.");
    table(m, "residue", RESIDUE_KINDS, b->single);
    for (int n = 0; n < b->encoder_layers; n++) {
        norm(m, NUMBERED("norms", n), b->single);
        layer(m, NUMBERED("convs", n), (Array){.rank = 3, .shape = {2 * b->single, b->single, 5}}, PLAIN);
        linear(m, NUMBERED("outs", n), 2 * b->single, b->single, ZERO);
    }
    norm(m, "norm", b->single);
    linear(m, "outer", b->single, 4 * b->pair, PLAIN);
    linear(m, "contacts", 2, b->pair, NO_BIAS);
    ENTER(m, "generator.encoder.templates.");
    linear(m, "pair", IMAGE_CHANNELS, b->pair, PLAIN);
    linear(m, "residue", 4, 2 * b->pair, PLAIN);
    norm(m, "norm", b->pair);
    linear(m, "query", b->pair, b->pair, PLAIN);
    linear(m, "key_value", b->pair, 2 * b->pair, PLAIN);
    linear(m, "out", b->pair, b->pair, NO_BIAS);
}

static void block(Maker *m, int width) {
    norm(m, "norm1", width);
    linear(m, "edges", width, 2 * width, PLAIN);
    linear(m, "gate", width, width, PLAIN);
    norm(m, "norm2", width / 2);
    linear(m, "out1", width / 2, width, ZERO);
    norm(m, "norm3", width);
    convolution(m, "conv", width, 3 * width / 2);
    linear(m, "time", TIME, 3 * width / 2, PLAIN);
    linear(m, "out2", 3 * width / 2, width, ZERO);
}

static void unet(Maker *m, const Blueprint *b) {
    int top = b->widths[0], bottom = b->widths[b->levels - 1];
    ENTER(m, "generator.unet.");
    linear(m, "time1", 2 * UNET_TIME_WAVES, TIME, PLAIN);
    linear(m, "time2", TIME, TIME, PLAIN);
    linear(m, "inputs", 2 * b->pair + IMAGE_CHANNELS, top, PLAIN);
    linear(m, "offset", PAIR_OFFSETS, top, NO_BIAS);
    linear(m, "recycle", top, top, NO_BIAS | ZERO);
    for (int level = 0; level + 1 < b->levels; level++) {
        linear(m, NUMBERED("shrink", level), 4 * b->widths[level], b->widths[level + 1], PLAIN);
        linear(m, NUMBERED("grow", level), b->widths[level + 1], 4 * b->widths[level], PLAIN);
    }
    norm(m, "cross.norm", bottom);
    linear(m, "cross.query", bottom, b->single, NO_BIAS);
    linear(m, "cross.key_value", b->single, 2 * b->single, NO_BIAS);
    linear(m, "cross.out", b->single, bottom, ZERO);
    norm(m, "norm", top);
    for (int k = 0; k < 2 * b->levels; k++)
        for (int n = 0; n < b->depths[k / 2]; n++) {
            ENTER(m, "generator.unet.%s.%d.%d.", k % 2 ? "up" : "down", k / 2, n);
            block(m, b->widths[k / 2]);
        }
}

bool blueprint_generator(const Blueprint *b, uint64_t key, Record *weights, Error *error) {
    Maker m = {weights, key, .error = error};
    encoder(&m, b);
    unet(&m, b);
    ENTER(&m, "generator.decoder.");
    linear(&m, "hidden", b->widths[0], 2 * b->widths[0], PLAIN);
    linear(&m, "out", 2 * b->widths[0], PAIR_LOGITS + 1, PLAIN); /* one unused, for whole vectors */
    return !m.failed;
}

bool blueprint_adapter(const Blueprint *b, int maps, int width, uint64_t key, Record *weights, Error *error) {
    const Array *outer = record_find(weights, "generator.encoder.outer.weight");
    if (!outer || outer->rank != 2 || MIN(outer->shape[0] / 4, outer->shape[1]) < 1 ||
        MAX(outer->shape[0], outer->shape[1]) > WIDEST_LAYER)
        return error_set(error, "the model has no encoder for an adapter to feed");
    int pair = (int)outer->shape[0] / 4, single = (int)outer->shape[1];
    Maker m = {weights, key, error, .prefix = "adapter."};
    linear(&m, "maps", maps, pair, PLAIN);
    linear(&m, "state", width, single, PLAIN);
    linear(&m, "hidden", 2 * pair, b->adapter, PLAIN);
    linear(&m, "ends", single, 2 * b->adapter, PLAIN);
    linear(&m, "offset", PAIR_OFFSETS, b->adapter, NO_BIAS);
    linear(&m, "single", single, single, ZERO);
    linear(&m, "pair", b->adapter, pair, ZERO);
    linear(&m, "contact", b->adapter, 1, PLAIN);
    return !m.failed;
}

bool blueprint_layer(const char *name, int outputs, int inputs, uint64_t key, Record *weights, Error *error) {
    Maker m = {weights, key, .error = error};
    linear(&m, name, inputs, outputs, PLAIN);
    return !m.failed;
}

static void scl(Maker *m, const Blueprint *b) {
    int node = b->node, edge = b->edge, half = edge / 2;
    ENTER(m, "folder.scl.");
    table(m, "residue", RESIDUE_KINDS, node);
    linear(m, "outer", node, 3 * half, PLAIN);
    linear(m, "sym", EDGE_SYMMETRIC, half, PLAIN);
    linear(m, "asym", 2 * EDGE_DIRECTED, half, PLAIN);
    linear(m, "offset", EDGE_OFFSETS, edge, NO_BIAS);
    norm(m, "norm", edge);
    linear(m, "fuse", node + b->atom, node, PLAIN);
    table(m, "atoms.atom", ATOM_KINDS, b->atom);
    table(m, "atoms.residue", RESIDUE_KINDS, b->atom);
    for (int n = 0; n < ATOM_LAYERS; n++)
        linear(m, NUMBERED("atoms.layers", n), 2 * b->atom, b->atom, PLAIN);
    linear(m, "atoms.query", node, b->atom, PLAIN);
    linear(m, "atoms.prior", edge, 1, PLAIN);
    for (int n = 0; n < b->blocks; n++) {
        ENTER(m, "folder.scl.blocks.%d.", n);
        for (int k = 0; k < 2; k++) {
            norm(m, k ? "norm_asym" : "norm_sym", half);
            convolution(m, k ? "conv_asym" : "conv_sym", half, edge);
            linear(m, k ? "to_asym" : "to_sym", half, edge, PLAIN);
            linear(m, k ? "out_asym" : "out_sym", edge, half, ZERO);
        }
    }
    for (int n = 0; n < b->graph_layers; n++) {
        ENTER(m, "folder.scl.layers.%d.", n);
        linear(m, "qkv", node, 3 * node, PLAIN);
        linear(m, "bias", edge, HEADS, NO_BIAS);
        linear(m, "out", node + HEADS * edge, node, PLAIN);
        norm(m, "norm1", node);
        linear(m, "hidden", node, 2 * node, PLAIN);
        linear(m, "back", 2 * node, node, ZERO);
        norm(m, "norm2", node);
    }
}

static void egnn(Maker *m, const Blueprint *b) {
    int node = b->node;
    ENTER(m, "folder.fold.");
    linear(m, "hidden", b->edge, 2 * b->edge, PLAIN);
    linear(m, "pair", 2 * b->edge, PAIR_LOGITS + TRACE_OUTPUTS, PLAIN);
    norm(m, "norm", node);
    linear(m, "head", node, 2 * node, PLAIN);
    linear(m, "residue", 2 * node, RESIDUE_LOGITS, PLAIN);
    for (int n = 0; n < b->egnn_layers; n++) {
        ENTER(m, "folder.fold.layers.%d.", n);
        norm(m, "norm1", node);
        linear(m, "ends", node, 2 * node, PLAIN);
        linear(m, "edge", b->edge + RELATIVE_CHANNELS, node, PLAIN);
        linear(m, "message", node, node, PLAIN);
        linear(m, "weights", node, HEADS + 1, ZERO);
        linear(m, "out", node, node, PLAIN);
        norm(m, "norm2", node);
        linear(m, "hidden", node, 2 * node, PLAIN);
        linear(m, "back", 2 * node, node, ZERO);
        norm(m, "norm3", node);
        linear(m, "move", node, 6, ZERO);
    }
}

bool blueprint_folder(const Blueprint *b, uint64_t key, Record *weights, Error *error) {
    Maker m = {weights, key, .error = error};
    scl(&m, b);
    egnn(&m, b);
    return !m.failed;
}

/* Random weights for our own networks, under the names that they load by. */
#pragma once

#include "base/options.h"
#include "formats/record.h"
#include "networks/unet.h"

#define BLUEPRINT_NAMES                                                                                        \
    "widths|depths|single|pair|encoder-layers|adapter|node|edge|atom|blocks|graph-layers|egnn-layers"

typedef struct {
    int widths[UNET_MOST_LEVELS], depths[UNET_MOST_LEVELS], levels; /* the UNet's */
    int single, pair, encoder_layers, adapter;
    int node, edge, atom, blocks, graph_layers, egnn_layers;
} Blueprint;

/* The shipped sizes, changed by each NAME=N. */
bool blueprint_parse(Blueprint *b, Texts sizes);

/* Each adds its arrays to `weights`. A layer that ends a residual branch starts at zero. */
bool blueprint_generator(const Blueprint *b, uint64_t key, Record *weights, Error *error);
bool blueprint_folder(const Blueprint *b, uint64_t key, Record *weights, Error *error);

/* For the encoder in `weights`, and an ESM-2 with so many attention maps and that width. */
bool blueprint_adapter(const Blueprint *b, int maps, int width, uint64_t key, Record *weights, Error *error);

/* NAME.weight and NAME.bias of one layer. */
bool blueprint_layer(const char *name, int outputs, int inputs, uint64_t key, Record *weights, Error *error);

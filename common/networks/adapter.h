/* The adapter: from ESM-2's attention and last hidden state to additions to the embedding. */
#pragma once

#include "networks/esm.h"

typedef struct {
    Tensor maps, maps_bias; /* [1, pair width, layers * heads] */
    Linear state, hidden, ends, single, pair, contact;
    Tensor offset;
} Adapter;

/* What the adapter takes from ESM-2. */
typedef struct {
    Tensor hidden; /* [1, L, ESM-2's width] */
    Tensor maps;   /* [L, L, pair width]: its first layer, on the square roots of all attention maps */
} Reading;

typedef struct {
    Tensor single, pair;
    Tensor contacts; /* [1, L, L]: probabilities */
    Tensor odds;     /* [1, L, L]: the adapter's own log odds of them */
} Language;

bool adapter_exists(const Record *weights);
void adapter_load(Adapter *adapter, Parameters *p);
Reading adapter_read(Context *c, const Adapter *adapter, const Esm *esm, const char *sequence);

Reading adapter_read_outputs(Context *c, const Adapter *adapter,
                             EsmOutputs outputs); /* the same, in training */

/* The MSA embedding: the mean reading of an alignment's rows [depth, L], which hold residue kinds and are on
 * the host. The query's residues fill a row's gaps, so every row has the query's columns. */
Reading adapter_read_rows(Context *c, const Adapter *adapter, const Esm *esm, const char *query,
                          const uint8_t *rows, int depth);

/* What the adapter's outputs are read from. */
typedef struct {
    Tensor state;   /* [1, L, single width] */
    Tensor pairs;   /* [L, L, adapter width] */
    Tensor contact; /* [1, L, L]: log odds, not yet symmetric */
} Adapted;

Adapted adapter_features(Context *c, const Adapter *adapter, Reading reading);

/* `odds` [1, L, L], unless it is none, adds other evidence to the log odds of each contact. */
Language adapter_run(Context *c, const Adapter *adapter, Reading reading, Tensor odds);

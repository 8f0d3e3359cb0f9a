/* From an alignment's covariation and profile to contacts: a small UNet of two levels, with triangle updates at
 * the lower. scripts/fit_contacts.py fits it. */
#pragma once

#include "tensor/context.h"
#include "tensor/parameters.h"

enum { CONTACTS_MOST_BLOCKS = 16 };

typedef struct {
    Norm norm;
    Linear conv, out;
} ContactConvolution;

typedef struct {
    Norm norm, sum_norm;
    Linear edges, out;
} ContactTriangles;

typedef struct {
    Linear columns, ends, pairs, shrink, grow, head;
    Tensor offset, trust;
    ContactConvolution down, low[CONTACTS_MOST_BLOCKS], up;
    ContactTriangles triangles[CONTACTS_MOST_BLOCKS];
    int block_count;
    Norm norm;
    struct {
        Linear single, gauge, contacts, hidden, pair;
    } hints;
} ContactNetwork;

typedef struct {
    Tensor covariation; /* [L, L, PAIR_FEATURES] */
    Tensor profile;     /* [1, L, AMINO_ACIDS] */
    Tensor query;       /* likewise, one-hot */
} Family;

typedef struct {
    Tensor probabilities; /* [1, L, L]: that two Cβ are within 8 Å */
    Tensor odds;          /* [1, L, L]: what they add to the log odds of a model with its own opinion */
    Tensor single, pair;  /* hints: additions to the embedding of the generator that it was fitted for */
} Contacts;

void contacts_load(ContactNetwork *network, Parameters *p);
Contacts contacts_run(Context *c, const ContactNetwork *network, const Family *family);

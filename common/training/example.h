/* One chain as the networks meet it in training: cropped, and with evidence of every quality made up for it. */
#pragma once

#include "protein/geometry.h"
#include "training/dataset.h"

enum { EXAMPLE_TEMPLATES = 3 };

typedef struct {
    Chain chain;
    char *sequence;
    const Site *sites;
    bool whole; /* it is not cropped */
    Geometry geometry;

    char *mutated;   /* what the encoder reads, against rote learning */
    float *contacts; /* [L, L] hints, or nullptr */
    int template_count;
    float *templates, *match; /* [T, L, 9] and [T, L, 4] */

    double signal;
    bool recycled;  /* the step follows a first one */
    bool own_state; /* and starts from that one's prediction, not from the noised truth */
    bool native;    /* the folder gets the true geometry */
    uint64_t noise_key, choice_key;
} Example;

/* As a prediction would meet it: the first step, on the bare sequence. A key of 0 takes the middle. */
Example example_plain(const Sample *sample, int crop, uint64_t key);

/* Adds all the rest. A model with a language model is seldom given hints. */
void example_vary(Example *example, const Dataset *data, const Sample *sample, bool has_language, uint64_t key);

void example_destroy(Example *example);

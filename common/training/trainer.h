/* A run of tdf-train. The loop, the optimiser, the log and the checkpoints are the same for every kind of
 * model; a Course is what differs. */
#pragma once

#include "tensor/parameters.h"
#include "training/dataset.h"
#include "training/optimiser.h"

enum { MOST_TERMS = 12 };

typedef struct Trainer Trainer;

typedef struct {
    const Sample *sample;
    uint64_t key; /* of all that is random about it */
} Draw;

typedef struct {
    const Draw *draws;
    int count;
    bool learning; /* or else it is for validation */
    double terms[MOST_TERMS];
} Batch;

typedef struct {
    bool (*open)(Trainer *t, Error *error); /* reads the model; fills the plan, `terms` and `digest` */
    bool (*load)(Trainer *t, Error *error); /* the networks, once the variables are there */
    void (*refresh)(Trainer *t);            /* packs their layers */
    bool (*run)(Trainer *t, Batch *batch, Error *error); /* adds to the batch's terms, and to the gradients */
    bool (*save)(Trainer *t, Error *error);
    void (*close)(Trainer *t); /* also after a failure of the others */
} Course;

extern const Course PAIR_COURSE, STABLE_COURSE;

struct Trainer {
    const TrainSettings *settings;
    Context context;
    Dataset data;
    Plan plan;
    Optimiser optimiser;

    const Course *course;
    void *state;                   /* the course's own */
    const char *terms[MOST_TERMS]; /* the names of those that it gives; nullptr for the others */
    Digest digest;                 /* of the weights that it starts from */
    char *result;                  /* the file that it will write, or one of them */
};

/* The course, its data and its variables, ready for the first step. */
bool trainer_open(Trainer *t, const TrainSettings *settings, Error *error);
void trainer_close(Trainer *t);

/* Brings the networks up to date with the variables, and clears the gradients. */
bool trainer_prepare(Trainer *t, Error *error);

/* The chains of a step, for free(). */
Draw *trainer_draw(const Trainer *t, int step);

/* Changes the variables by the gradients. */
bool trainer_update(Trainer *t, double rate_share, Error *error);

/* For the courses. */

typedef void Work(Trainer *t, void *argument);
bool trainer_perform(Trainer *t, Work *work, void *argument, Error *error); /* rehearses it first */

void trainer_record(Trainer *t, const Batch *batch); /* starts a tape, if the batch is for learning */
void trainer_backward(Trainer *t);                   /* ends it, if there is one */
Tensor trainer_new_terms(Trainer *t);                /* [1, MOST_TERMS, 1] */
void trainer_add_terms(Trainer *t, Tensor terms, Batch *batch);

Parameters trainer_parameters(const Trainer *t, const Record *weights); /* that read the variables */
uint64_t trainer_key(const Trainer *t, const char *purpose);

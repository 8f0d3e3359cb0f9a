/* Which weights a run changes, and how. What a network reads is a variable that the optimiser changes, or one
 * that is derived from such variables before each step. */
#pragma once

#include "tensor/variables.h"

typedef enum {
    METHOD_DERIVED,
    METHOD_MUON,  /* for matrices; Adam for the rest */
    METHOD_ADAMW, /* the paper's, for Stable Diffusion's LoRAs */
} Method;

enum { PLAN_GROUPS = 4 };

typedef struct {
    Method method;
    double rate;
    int group; /* a group's gradients are clipped together */
} Rule;

typedef struct Derivation Derivation;

typedef struct {
    Record initial,
        fixed;   /* the first values, until plan_start; and those of constants that derivations read */
    Rule *rules; /* for each variable */
    Derivation *derivations;
    int derivation_count;
    Variables variables, constants;
} Plan;

/* These name a variable `owner` followed by the array's name, and borrow the array until plan_start. */

void plan_add(Plan *plan, const char *owner, Array array, Rule rule);

/* The array plus the product of two factors, NAME.lora_A.weight and NAME.lora_B.weight, which start at no
 * change. The array is constant, unless it is a variable of no owner. */
bool plan_add_lora(Plan *plan, const char *owner, Array array, int rank, Rule rule, uint64_t key, Error *error);

/* A layer that learns as if each input had no mean and unit deviation. Unless it is `fresh`, it starts as it
 * is. */
bool plan_add_standardised(Plan *plan, Array weight, Array bias, const float *mean, const float *deviation,
                           bool fresh, Rule rule, Error *error);

bool plan_start(Plan *plan, Backend *backend, Error *error);
void plan_destroy(Plan *plan);

/* Sets the derived variables. With a tape, tape_backward then carries their gradients on. */
void plan_derive(Context *c, const Plan *plan);

/* Adds the factors of an owner's LoRA to a record, with `prefix` in the place of `owner`. */
bool plan_collect_factors(const Plan *plan, const char *owner, const char *prefix, Record *lora, Error *error);

/* Replaces each of the record's arrays that is a variable of no owner with its present values. */
bool plan_collect(const Plan *plan, Record *weights, Error *error);

/* Low-rank adapters (Hu et al., 2021), as peft and diffusers save them. They are merged into the weights when a
 * model is loaded, so they cost nothing afterwards. */
#pragma once

#include "formats/weights.h"

typedef struct {
    char *path;
    Record record;
    double alpha; /* the product is scaled by alpha over the rank; 0 for no scaling */
    bool by_root; /* over the rank's root instead */
    Digest digest;
} Lora;

/* A safetensors file, or a folder with pytorch_lora_weights.safetensors or a PEFT adapter. */
bool lora_open(Lora *lora, const char *path, Error *error);
void lora_close(Lora *lora);

/* Replaces each array that the LoRA adapts with the sum. Every part of the LoRA must find its array, apart from
 * those for an image encoder; and that array's name must contain `only`. */
bool lora_merge(const Lora *lora, Record *weights, const char *only, Error *error);

/* The factors whose bare names begin with `start`, or the others. Destroy its record; the rest is borrowed. */
Lora lora_part(const Lora *lora, const char *start, bool matching);
bool lora_adapts(const Lora *lora, const char *array_name);

/* A name without the prefixes that differ between libraries and their versions, such as "text_model.". */
const char *lora_bare_name(const char *name);

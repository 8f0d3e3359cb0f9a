/* Text metadata and named arrays: what one safetensors file holds. Streams and weights are made of these. */
#pragma once

#include "base/error.h"
#include "formats/array.h"

typedef struct {
    void *block;
    size_t mapped; /* bytes to unmap; 0 for a block to free */
} Storage;

/* Zero is an empty record. */
typedef struct {
    struct json_t *metadata; /* strings, in the order of their first setting */
    Array *arrays;
    int count;
    struct json_t *places; /* each array's index, by name */
    Storage *storage;
    int storage_count;
} Record;

void record_destroy(Record *record);

const char *record_get(const Record *record, const char *key); /* nullptr when absent */
const char *record_get_or(const Record *record, const char *key, const char *otherwise);
int64_t record_integer(const Record *record, const char *key, int64_t otherwise);
PRINTF(3) void record_set(Record *record, const char *key, const char *format, ...);
void record_set_choice(Record *record, const char *key, const char *choices, int value); /* an option's */
void record_unset(Record *record, const char *key);
void record_copy_metadata(Record *to, const Record *from);

/* Visits the metadata: for (const char *key = nullptr; (key = record_next_key(record, key));) */
const char *record_next_key(const Record *record, const char *key);

/* The pointers hold until the next array is added. */
const Array *record_find(const Record *record, const char *name);
void record_borrow(Record *record, Array array); /* the data stays the caller's; a namesake is replaced */
void *record_add(Record *record, Array array, Error *error); /* gives the array zeroed data, and returns it */

/* Hands the record a block to release with itself. */
void record_own(Record *record, Storage storage);

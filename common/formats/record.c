#include "formats/record.h"

#include <jansson.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/options.h"
#include "base/text.h"

void record_destroy(Record *record) {
    for (int k = 0; k < record->storage_count; k++) {
        if (record->storage[k].mapped)
            munmap(record->storage[k].block, record->storage[k].mapped);
        else
            free(record->storage[k].block);
    }
    json_decref(record->metadata);
    json_decref(record->places);
    free(record->arrays);
    free(record->storage);
    *record = (Record){};
}

const char *record_get(const Record *record, const char *key) {
    return json_string_value(json_object_get(record->metadata, key));
}

const char *record_get_or(const Record *record, const char *key, const char *otherwise) {
    const char *value = record_get(record, key);
    return value ? value : otherwise;
}

int64_t record_integer(const Record *record, const char *key, int64_t otherwise) {
    int64_t value;
    return text_to_integer(record_get_or(record, key, ""), &value) ? value : otherwise;
}

void record_set(Record *record, const char *key, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    json_t *value = json_string(text);
    if (!value) { /* JSON holds UTF-8 only, and a path or a quoted line may be anything */
        for (char *c = text; *c; c++)
            if (*c & 0x80)
                *c = '?';
        value = json_string(text);
    }
    if (!record->metadata)
        record->metadata = json_object();
    json_object_set_new(record->metadata, key, value);
    free(text);
}

void record_set_choice(Record *record, const char *key, const char *choices, int value) {
    char *name = options_choice_name(choices, value);
    record_set(record, key, "%s", name);
    free(name);
}

void record_unset(Record *record, const char *key) {
    json_object_del(record->metadata, key);
}

void record_copy_metadata(Record *to, const Record *from) {
    if (!to->metadata)
        to->metadata = json_object();
    json_object_update(to->metadata, from->metadata);
}

const char *record_next_key(const Record *record, const char *key) {
    json_t *all = record->metadata;
    return json_object_iter_key(key ? json_object_iter_next(all, json_object_iter_at(all, key))
                                    : json_object_iter(all));
}

const Array *record_find(const Record *record, const char *name) {
    json_t *place = json_object_get(record->places, name);
    return place ? &record->arrays[json_integer_value(place)] : nullptr;
}

void record_borrow(Record *record, Array array) {
    if (!record->places)
        record->places = json_object();
    Array *slot = (Array *)record_find(record, array.name);
    if (!slot) {
        json_object_set_new_nocheck(record->places, array.name, json_integer(record->count));
        slot = APPEND(record->arrays, record->count);
    }
    array.name = json_object_iter_key(json_object_iter_at(record->places, array.name));
    *slot = array;
}

void *record_add(Record *record, Array array, Error *error) {
    array.data = calloc(1, array_bytes(&array) + 1);
    if (!array.data) {
        error_set(error, "no memory for the %.2f GB of '%s'", 1e-9 * (double)array_bytes(&array), array.name);
        return nullptr;
    }
    record_own(record, (Storage){array.data, 0});
    record_borrow(record, array);
    return array.data;
}

void record_own(Record *record, Storage storage) {
    *APPEND(record->storage, record->storage_count) = storage;
}

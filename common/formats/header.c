/* A model's header describes up to a thousand tensors, and a tree of them takes jansson milliseconds at every
 * start. So the table and its descriptions are walked here, and every other value is jansson's. */
#include "formats/header.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static const int64_t MOST_DATA = (int64_t)1 << 40;
static const char METADATA[] = "__metadata__";

typedef struct {
    const char *at, *end;
    Error *error;
} Walk;

static bool damaged(Walk *w, const char *cause) {
    return error_set(w->error, "the header is damaged (%s)", cause);
}

/* The next character that is no space, or 0 at the end. */
static char peek(Walk *w) {
    while (w->at < w->end && (*w->at == ' ' || *w->at == '\n' || *w->at == '\r' || *w->at == '\t'))
        w->at++;
    return (char)(w->at < w->end ? *w->at : 0);
}

static bool take(Walk *w, char wanted) {
    bool found = peek(w) == wanted;
    w->at += found;
    return found;
}

static bool expect(Walk *w, char wanted) {
    return take(w, wanted) || error_set(w->error, "the header is damaged ('%c' expected)", wanted);
}

static json_t *take_value(Walk *w) {
    json_error_t syntax;
    json_t *value = json_loadb(w->at, w->end - w->at,
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &syntax);
    if (value)
        w->at += syntax.position;
    else
        damaged(w, syntax.text);
    return value;
}

/* For free(); nullptr after a failure. */
static char *take_string(Walk *w) {
    if (!expect(w, '"'))
        return nullptr;
    const char *start = w->at;
    while (w->at < w->end && *w->at >= ' ' && *w->at <= '~' && *w->at != '"' && *w->at != '\\')
        w->at++;
    if (w->at < w->end && *w->at == '"') {
        size_t length = w->at++ - start;
        return memcpy(NEW(char, length + 1), start, length);
    }
    w->at = start - 1;
    json_t *escaped = take_value(w);
    char *text = escaped ? text_copy(json_string_value(escaped)) : nullptr;
    json_decref(escaped);
    return text;
}

/* Calls `take_member` at each value of an object. */
static bool take_object(Walk *w, bool (*take_member)(Walk *w, const char *key, void *data), void *data) {
    if (!expect(w, '{'))
        return false;
    if (take(w, '}'))
        return true;
    bool valid;
    do {
        char *key = take_string(w);
        valid = key && expect(w, ':') && take_member(w, key, data);
        free(key);
    } while (valid && take(w, ','));
    return valid && expect(w, '}');
}

/* A list of at most `most` whole numbers up to MOST_DATA. Gives how many, or -1. */
static int take_sizes(Walk *w, int64_t *sizes, int most) {
    int count = 0;
    if (!take(w, '['))
        return -1;
    while (!take(w, ']')) {
        if (count == most || (count && !take(w, ',')) || peek(w) < '0' || *w->at > '9')
            return -1;
        int64_t size = 0;
        do
            size = 10 * size + (*w->at++ - '0');
        while (size && size <= MOST_DATA && w->at < w->end && *w->at >= '0' && *w->at <= '9');
        if (size > MOST_DATA)
            return -1;
        sizes[count++] = size;
    }
    return count;
}

/* It owns its array's name. Until they are read, the type is TYPES, and the rank and `offsets` are -1. */
typedef struct {
    Array array;
    int64_t span[2];
    int offsets;
} Entry;

static bool misdescribed(const Entry *entry, const char *part, Error *error) {
    return error_set(error, "the %s of '%s' is damaged", part, entry->array.name);
}

static bool take_type(Walk *w, Array *array) {
    char *name = take_string(w);
    for (array->type = 0; array->type < TYPES && !text_equal(array_type_name(array->type), name);)
        array->type++;
    bool valid =
        name && (array->type < TYPES || error_set(w->error, "'%s' has the unknown type %s", array->name, name));
    free(name);
    return valid;
}

static bool take_field(Walk *w, const char *key, void *data) {
    Entry *entry = data;
    Array *array = &entry->array;
    if (text_equal(key, "dtype"))
        return array->type == TYPES ? take_type(w, array) : damaged(w, "a key is repeated");
    if (text_equal(key, "shape"))
        return (array->rank < 0 && (array->rank = take_sizes(w, array->shape, MOST_RANK)) >= 0) ||
               misdescribed(entry, "shape", w->error);
    if (text_equal(key, "data_offsets"))
        return (entry->offsets < 0 && (entry->offsets = take_sizes(w, entry->span, 2)) == 2) ||
               misdescribed(entry, "description", w->error);
    json_t *other = take_value(w);
    bool valid = other;
    json_decref(other);
    return valid;
}

static bool check_entry(const Entry *entry, Error *error) {
    const Array *array = &entry->array;
    if (array->type == TYPES || array->rank < 0 || entry->offsets < 0 || entry->span[1] < entry->span[0])
        return misdescribed(entry, "description", error);
    double bytes = (double)array_type_size(array->type);
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] > INT32_MAX)
            return misdescribed(entry, "shape", error);
        bytes *= (double)array->shape[axis];
    }
    return bytes == (double)(entry->span[1] - entry->span[0]) ||
           error_set(error, "the shape of '%s' does not fit its data", array->name);
}

typedef struct {
    Entry *entries;
    int count;
    json_t *metadata;
} Table;

static bool take_entry(Walk *w, const char *name, void *data) {
    Table *table = data;
    if (text_equal(name, METADATA))
        return table->metadata ? damaged(w, "a key is repeated") : (table->metadata = take_value(w)) != nullptr;
    Entry *entry = APPEND(table->entries, table->count);
    *entry = (Entry){{.name = text_copy(name), .type = TYPES, .rank = -1}, .offsets = -1};
    return take_object(w, take_field, entry) && check_entry(entry, w->error);
}

static bool add_metadata(json_t *metadata, Record *record, Error *error) {
    const char *key;
    json_t *value;
    bool valid = !metadata || json_is_object(metadata) || json_is_null(metadata);
    json_object_foreach(metadata, key, value) valid = valid && json_is_string(value);
    if (valid && json_is_object(metadata))
        record->metadata = json_incref(metadata);
    return valid || error_set(error, "the metadata is not a table of strings");
}

static int by_place(const void *first, const void *second) {
    const Entry *a = first, *b = second;
    int64_t order = a->span[0] != b->span[0] ? a->span[0] - b->span[0] : a->span[1] - b->span[1];
    return order ? (order > 0) - (order < 0) : strcmp(a->array.name, b->array.name);
}

static bool add_arrays(Table *table, Record *record, size_t *data_size, Error *error) {
    if (table->count)
        qsort(table->entries, table->count, sizeof(Entry), by_place);
    *data_size = 0;
    for (int k = 0; k < table->count; k++) {
        const Entry *entry = &table->entries[k];
        record_borrow(record, entry->array);
        if (record->count == k)
            return error_set(error, "the header is damaged ('%s' is repeated)", entry->array.name);
        if (entry->span[0] != (int64_t)*data_size)
            return error_set(error, "the data of '%s' overlaps another's or leaves a gap", entry->array.name);
        *data_size = entry->span[1];
    }
    return true;
}

bool header_parse(const char *text, size_t length, Record *record, size_t *data_size, Error *error) {
    Walk w = {text, text + length, error};
    Table table = {};
    bool valid = take_object(&w, take_entry, &table) &&
                 ((!peek(&w) && w.at == w.end) || damaged(&w, "something follows its end")) &&
                 add_metadata(table.metadata, record, error) && add_arrays(&table, record, data_size, error);
    for (int k = 0; k < table.count; k++)
        free((char *)table.entries[k].array.name);
    free(table.entries);
    json_decref(table.metadata);
    return valid;
}

char *header_format(const Record *record, const Array *const *order) {
    json_t *header = json_object();
    if (record->metadata)
        json_object_set(header, METADATA, record->metadata);
    json_int_t offset = 0;
    for (int k = 0; k < record->count; k++) {
        json_t *shape = json_array();
        for (int axis = 0; axis < order[k]->rank; axis++)
            json_array_append_new(shape, json_integer(order[k]->shape[axis]));
        json_int_t end = offset + (json_int_t)array_bytes(order[k]);
        json_object_set_new(header, order[k]->name,
                            json_pack("{s:s, s:o, s:[II]}", "dtype", array_type_name(order[k]->type), "shape",
                                      shape, "data_offsets", offset, end));
        offset = end;
    }
    char *text = json_dumps(header, JSON_COMPACT | JSON_SORT_KEYS);
    json_decref(header);
    return text;
}

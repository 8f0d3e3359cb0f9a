#include "formats/listing.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

void listing_field(FILE *file, const char *text, char end) {
    char *field = text_copy(text);
    text_blank_controls(field);
    fprintf(file, "%s%c", field, end);
    free(field);
}

static void describe(FILE *file, const Array *array) {
    char shape[SHAPE_TEXT];
    listing_field(file, array->name, ' ');
    fprintf(file, "%s %s", array_type_name(array->type), array_shape_text(array, shape));
}

void listing_line(FILE *file, int64_t number, const Record *record) {
    enum { MOST_DESCRIBED = 32 };
    fprintf(file, "%lld\t", (long long)number);
    listing_field(file, record_get_or(record, "kind", ""), '\t');
    listing_field(file, record_get_or(record, "id", ""), '\t');
    listing_field(file, record_get_or(record, "sample", ""), '\t');
    fprintf(file, "%.0zu\t", strlen(record_get_or(record, "sequence", "")));
    listing_field(file, record_get_or(record, "model", ""), '\t');
    for (int k = 0; k < record->count && record->count <= MOST_DESCRIBED; k++) {
        fputs(k ? "; " : "", file);
        describe(file, &record->arrays[k]);
    }
    if (record->count > MOST_DESCRIBED)
        fprintf(file, "%d tensors", record->count);
    listing_field(file, record_get_or(record, "error", ""), '\n');
}

void listing_metadata(FILE *file, int64_t number, const Record *record) {
    for (const char *key = nullptr; (key = record_next_key(record, key));) {
        fprintf(file, "%lld\t", (long long)number);
        listing_field(file, key, '\t');
        listing_field(file, record_get(record, key), '\n');
    }
}

void listing_values(FILE *file, const Record *record) {
    for (const Array *array = record->arrays; array < record->arrays + record->count; array++) {
        fputs("# ", file);
        listing_field(file, record_get_or(record, "id", "-"), ' ');
        describe(file, array);
        fputc('\n', file);
        size_t count = array_count(array), width = array->rank ? array->shape[array->rank - 1] : 1;
        int digits = array_type_size(array->type) > 4 || !array_type_is_real(array->type)
                         ? 17
                         : 9; /* enough to read back */
        for (size_t k = 0; k < count && !ferror(file); k++)
            fprintf(file, "%.*g%c", digits, array_value(array, k), (k + 1) % width ? '\t' : '\n');
    }
}

bool listing_compare(FILE *file, const Record *record, const Array *array, const Array *expected,
                     double tolerance) {
    listing_field(file, record_get_or(record, "id", ""), '\t');
    listing_field(file, array->name, '\t');
    if (!expected || !array_same_shape(array, expected)) {
        fprintf(file, "\t\t%s\n", expected ? "other shape" : "missing");
        return false;
    }
    Difference difference = array_difference(array, expected);
    bool close = difference.error <= tolerance;
    fprintf(file, "%.3g\t%.3g\t%s\n", difference.error, difference.largest,
            difference.error == 0 ? "equal"
            : close               ? "close"
                                  : "different");
    return close;
}

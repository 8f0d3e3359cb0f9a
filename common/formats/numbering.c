#include "formats/numbering.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { LAST_NUMBER = 1 << 30, LONGEST_RUN_TEXT = 32 };

int numbering_first(const Record *record) {
    long first = strtol(record_get_or(record, "range", "1"), nullptr, 10);
    return (int)CLAMP(first, 0, LAST_NUMBER);
}

void numbering_store(Record *record, const Chain *chain) {
    char *text = NEW(char, LONGEST_RUN_TEXT * chain->length + 1), *end = text;
    const Residue *residues = chain->residues;
    for (int first = 0, last = 0; first < chain->length; first = ++last) {
        while (last + 1 < chain->length && residues[last + 1].number == residues[last].number + 1 &&
               residues[last + 1].insertion == residues[first].insertion)
            last++;
        end += sprintf(end, "%s%d", first ? " " : "", residues[first].number);
        if (last > first)
            end += sprintf(end, "-%d", residues[last].number);
        if (isgraph((unsigned char)residues[first].insertion))
            end += sprintf(end, ":%c", residues[first].insertion);
    }
    if (*chain->name)
        record_set(record, "chain", "%s", chain->name);
    record_set(record, "numbers", "%s", text);
    free(text);
}

/* `i` is the residue that the first number is for: below 0 if the record was cut from a later one. */
static bool apply_numbers(const char *text, int64_t i, Chain *chain) {
    while (i < chain->length) {
        char *end;
        long first = strtol(text, &end, 10), last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        char insertion = (char)(*end == ':' && isgraph((unsigned char)end[1]) ? end[1] : 0);
        if (end == text || first < -LAST_NUMBER || last > LAST_NUMBER || last < first)
            return false;
        for (int64_t k = MAX(i, 0); k <= i + last - first && k < chain->length; k++) {
            chain->residues[k].number = (int)(first + k - i);
            chain->residues[k].insertion = insertion;
        }
        i += last - first + 1;
        text = end + (insertion ? 2 : 0);
    }
    return true;
}

static bool apply_name(const char *name, Chain *chain) {
    size_t length = 0;
    while (isgraph((unsigned char)name[length]))
        length++;
    if (!length || name[length] || length >= sizeof chain->name)
        return false;
    memcpy(chain->name, name, length + 1);
    return true;
}

bool numbering_apply(const Record *record, Chain *chain, Error *error) {
    const char *name = record_get(record, "chain"), *numbers = record_get(record, "numbers");
    int first = numbering_first(record);
    if (!first)
        return error_set(error, "the record's 'range' is not of the form A-B");
    for (int i = 0; i < chain->length; i++)
        chain->residues[i].number = first + i;
    if (numbers && !apply_numbers(numbers, 1 - first, chain))
        return error_set(error, "the record's 'numbers' are not runs of numbers for its %d residues",
                         chain->length);
    return !name || apply_name(name, chain) ||
           error_set(error, "the record's 'chain' is not a name of 1 to %zu characters",
                     sizeof chain->name - 1);
}

#include "formats/numbering.h"

#include <stdlib.h>

enum { LAST_NUMBER = 1 << 24 };

int numbering_first(const Record *record) {
    long first = strtol(record_get_or(record, "range", "1"), NULL, 10);
    return (int)CLAMP(first, 0, LAST_NUMBER);
}

bool numbering_apply(const Record *record, Chain *chain, Error *error) {
    int first = numbering_first(record);
    for (int i = 0; i < chain->length; i++)
        chain->residues[i].number = first + i;
    return first > 0 || error_set(error, "the record's 'range' is not of the form A-B");
}

#include "formats/hhr.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/fasta.h"
#include "protein/residues.h"

enum { LONGEST_ROW = 16 * LONGEST_CHAIN, ROW_FIELDS = 6 }; /* Q, name, first, letters, last, (length) */

void hhr_destroy(Hhr *hhr) {
    for (HhrHit *hit = hhr->hits; hit < hhr->hits + hhr->count; hit++) {
        free(hit->name);
        free(hit->query);
        free(hit->template);
    }
    free(hhr->hits);
    *hhr = (Hhr){0};
}

static int split(char *line, char **fields, int most) {
    int count = 0;
    for (char *rest, *field = strtok_r(line, " \t", &rest); field && count < most;
         field = strtok_r(NULL, " \t", &rest))
        fields[count++] = field;
    return count;
}

static bool take_row(HhrHit *hit, char **fields, Error *error) {
    bool is_query = *fields[0] == 'Q';
    char **row = is_query ? &hit->query : &hit->template;
    int64_t first;
    if (!text_to_integer(fields[2], &first) || first < 1 || first > LONGEST_ROW ||
        strlen(*row) + strlen(fields[3]) > LONGEST_ROW)
        return error_set(error, "this is not a row of an alignment");
    if (is_query && !**row)
        hit->first = (int)first - 1;
    for (char *c = fields[3]; *c; c++)
        *c = isalpha((unsigned char)*c) ? fasta_standard_letter(*c) : '-';
    char *longer = text_format("%s%s", *row, fields[3]);
    free(*row);
    *row = longer;
    return true;
}

static bool take_line(Hhr *hhr, char *line, Error *error) {
    char *fields[ROW_FIELDS];
    int count = split(line, fields, ROW_FIELDS);
    HhrHit *hit = hhr->count ? &hhr->hits[hhr->count - 1] : NULL;
    int64_t length;
    if (count == 2 && text_equal(fields[0], "Match_columns")) {
        if (hhr->length)
            return error_set(error, "a second report starts here; give each its own file");
        hhr->length = text_to_integer(fields[1], &length) ? (int)CLAMP(length, 0, LONGEST_ROW) : 0;
    } else if (count && *fields[0] == '>') {
        *APPEND(hhr->hits, hhr->count) =
            (HhrHit){text_copy(fields[0] + 1), .query = text_copy(""), .template = text_copy("")};
    } else if (hit && count && text_starts(fields[0], "Probab=")) {
        return text_to_real(strchr(fields[0], '=') + 1, &hit->probability) ||
               error_set(error, "the probability is not a number");
    } else if (hit && count == ROW_FIELDS && (text_equal(fields[0], "Q") || text_equal(fields[0], "T")) &&
               !text_equal(fields[1], "Consensus")) {
        return take_row(hit, fields, error);
    }
    return true;
}

static bool check_whole(const Hhr *hhr, Error *error) {
    if (!hhr->length)
        return error_set(error, "it is not an HHsearch report: it has no Match_columns line");
    for (const HhrHit *hit = hhr->hits; hit < hhr->hits + hhr->count; hit++)
        if (!*hit->query || strlen(hit->query) != strlen(hit->template))
            return error_set(error, "the alignment of %.80s is cut short", hit->name);
    return true;
}

bool hhr_read(const char *path, Hhr *hhr, Error *error) {
    Input *input = input_open(path, error);
    bool sound = input && fasta_check_is_text(input, "binary, and not an HHsearch report", error);
    size_t length;
    long number = 1;
    for (char *line; sound && (line = input_line(input, &length)); number++)
        sound = take_line(hhr, line, error) || error_prefix(error, "%s, line %ld", path, number);
    sound =
        sound && !input_failed(input, error) && (check_whole(hhr, error) || error_prefix(error, "%s", path));
    input_close(input);
    return sound;
}

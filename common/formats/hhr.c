#include "formats/hhr.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/fasta.h"
#include "protein/residues.h"

enum { LONGEST_ROW = 16 * LONGEST_CHAIN, ROW_FIELDS = 6 }; /* Q, name, first, letters, last, (length) */

enum { MOST_HITS = 100000, LARGEST_REPORT = 1 << 27 /* bytes */ };

typedef struct {
    Hhr *hhr;
    size_t query_length, template_length; /* of the last hit's rows */
    long promised;                        /* its Aligned_cols; 0 if it gives none */
} Reader;

void hhr_destroy(Hhr *hhr) {
    for (HhrHit *hit = hhr->hits; hit < hhr->hits + hhr->count; hit++) {
        free(hit->name);
        free(hit->query);
        free(hit->template);
    }
    free(hhr->hits);
    *hhr = (Hhr){};
}

static int split(char *line, char **fields, int most) {
    int count = 0;
    for (char *rest, *field = strtok_r(line, " \t", &rest); field && count < most;
         field = strtok_r(nullptr, " \t", &rest))
        fields[count++] = field;
    return count;
}

static bool take_row(Reader *r, HhrHit *hit, char **fields, Error *error) {
    bool is_query = *fields[0] == 'Q';
    char **row = is_query ? &hit->query : &hit->template;
    size_t *length = is_query ? &r->query_length : &r->template_length, added = strlen(fields[3]);
    int64_t first;
    if (!text_to_integer(fields[2], &first) || first < 1 || first > LONGEST_ROW ||
        *length + added > LONGEST_ROW)
        return error_set(error, "this is not a row of an alignment");
    if (is_query && !*length)
        hit->first = (int)first - 1;
    *row = memory_resize(*row, *length + added + 1, 1);
    for (const char *c = fields[3]; *c; c++)
        (*row)[(*length)++] = (char)(isalpha((unsigned char)*c) ? fasta_standard_letter(*c) : '-');
    (*row)[*length] = '\0';
    return true;
}

/* A report that is cut between two blocks of an alignment has fewer pairs than it promised. */
static bool end_hit(Reader *r, Error *error) {
    if (!r->hhr->count)
        return true;
    const HhrHit *hit = &r->hhr->hits[r->hhr->count - 1];
    bool whole = r->query_length && r->query_length == r->template_length;
    long pairs = 0;
    for (size_t k = 0; whole && k < r->query_length; k++)
        pairs += hit->query[k] != '-' && hit->template[k] != '-';
    whole = whole && pairs >= r->promised;
    *r = (Reader){.hhr = r->hhr};
    return whole || error_set(error, "the alignment of %.80s is cut short", hit->name);
}

static bool start_hit(Reader *r, const char *name, Error *error) {
    if (!end_hit(r, error))
        return false;
    *APPEND(r->hhr->hits, r->hhr->count) = (HhrHit){.name = text_copy(name)};
    return r->hhr->count <= MOST_HITS || error_set(error, "the report has more than %d hits", MOST_HITS);
}

static bool take_scores(Reader *r, HhrHit *hit, char **fields, int count, Error *error) {
    for (int k = 1; k < count; k++)
        if (text_starts(fields[k], "Aligned_cols="))
            r->promised = strtol(strchr(fields[k], '=') + 1, nullptr, 10);
    return text_to_real(strchr(fields[0], '=') + 1, &hit->probability) ||
           error_set(error, "the probability is not a number");
}

static bool take_line(Reader *r, char *line, Error *error) {
    char *fields[ROW_FIELDS];
    int count = split(line, fields, ROW_FIELDS);
    Hhr *hhr = r->hhr;
    HhrHit *hit = hhr->count ? &hhr->hits[hhr->count - 1] : nullptr;
    int64_t length;
    if (count == 2 && text_equal(fields[0], "Match_columns")) {
        if (hhr->length)
            return error_set(error, "a second report starts here; give each its own file");
        hhr->length = text_to_integer(fields[1], &length) ? (int)CLAMP(length, 0, LONGEST_ROW) : 0;
    } else if (count && *fields[0] == '>' && hhr->length) {
        return start_hit(r, fields[0] + 1, error);
    } else if (hit && count && text_starts(fields[0], "Probab=")) {
        return take_scores(r, hit, fields, count, error);
    } else if (hit && count == ROW_FIELDS && (text_equal(fields[0], "Q") || text_equal(fields[0], "T")) &&
               !text_equal(fields[1], "Consensus")) {
        return take_row(r, hit, fields, error);
    }
    return true;
}

static bool read_lines(Reader *r, Input *input, Error *error) {
    const char *name = input_name(input);
    size_t length, total = 0;
    long number = 1;
    for (char *line; (line = input_line(input, &length)); number++) {
        if ((total += length + 1) > LARGEST_REPORT)
            return error_set(error, "%s is longer than %d bytes; keep fewer hits", name, LARGEST_REPORT);
        if (!take_line(r, line, error))
            return error_prefix(error, "%s, line %ld", name, number);
    }
    if (input_failed(input, error))
        return false;
    if (!total)
        return input_found_empty(input, error);
    if (!r->hhr->length)
        return error_set(error, "%s is not an HHsearch report: it has no Match_columns line", name);
    return end_hit(r, error) || error_prefix(error, "%s", name);
}

bool hhr_read(const char *path, Hhr *hhr, Error *error) {
    Input *input = input_open(path, error);
    bool sound = input && input_check_is_text(input, "binary, and not an HHsearch report", error) &&
                 read_lines(&(Reader){.hhr = hhr}, input, error);
    input_close(input);
    return sound;
}

#include "stages/hits.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/options.h"
#include "base/text.h"
#include "formats/listing.h"
#include "protein/match.h"

static float identity(const Hit *hit) {
    return (float)hit->identical / (float)MAX(hit->paired, 1);
}

static float coverage(const Hit *hit, const Query *query) {
    return (float)hit->paired / (float)query->chain.length;
}

bool hits_to_record(const Hits *hits, const Query *query, Record *record, Error *error) {
    int count = hits->count, length = query->chain.length;
    if (!count)
        return true;
    float *backbones =
        record_add(record, (Array){"template", TYPE_F32, 4, {count, length, 3, 3}, nullptr}, error);
    float *match =
        record_add(record, (Array){"match", TYPE_F32, 3, {count, length, MATCH_CHANNELS}, nullptr}, error);
    for (int k = 0; backbones && match && k < count; k++) {
        Chain chain = template_chain(hits->items[k].template);
        match_template(&query->chain, &chain, hits->items[k].threading.partner, backbones + k * length * 9,
                       match + k * length * MATCH_CHANNELS);
        chain_destroy(&chain);
        record_set(record, "templates", "%s%s%s", k ? record_get(record, "templates") : "", k ? " " : "",
                   hits->items[k].template->id);
    }
    return backbones && match;
}

/* The query's first and last aligned residues. A hit has some. */
static Range span(const Hit *hit, const Query *query) {
    Range range = {0, query->chain.length - 1};
    while (hit->threading.partner[range.first] < 0)
        range.first++;
    while (hit->threading.partner[range.last] < 0)
        range.last--;
    return range;
}

void hits_write_table(FILE *file, const Hits *hits, const Query *query, const char *id) {
    for (int k = 0; k < hits->count; k++) {
        const Hit *hit = &hits->items[k];
        Range range = span(hit, query);
        listing_field(file, id, '\t');
        fprintf(file, "%d\t", k + 1);
        listing_field(file, hit->template->id, '\t');
        fprintf(file, "%.1f\t%.1f\t%.2f\t", 100 * identity(hit), 100 * coverage(hit, query),
                hit->threading.score);
        fprintf(file, query->states ? "%.2f" : "NA", hit->threading.agreement);
        fprintf(file, "\t%.1e\t%d\t%d\n", hit->expect, range.first + 1, range.last + 1);
    }
}

void hits_tell(const Hits *hits, const Query *query, const char *id) {
    int shown = (int)text_fit(id, 80);
    if (!hits->count)
        error_report("%.*s: no template", shown, id);
    for (const Hit *hit = hits->items; hit < hits->items + hits->count; hit++)
        error_report("%.*s: template %s: %.0f%% identity, %.0f%% coverage, score %.4g", shown, id,
                     hit->template->id, 100 * identity(hit), 100 * coverage(hit, query), hit->threading.score);
}

static void write_row(FILE *file, const Hit *hit, const Query *query) {
    const int *partner = hit->threading.partner;
    Range range = span(hit, query);
    fputc('>', file);
    listing_field(file, hit->template->id, '/');
    fprintf(file, "%d-%d [subseq from] mol:protein length:%d\n", partner[range.first] + 1,
            partner[range.last] + 1, hit->template->length);
    for (int i = 0, next = partner[range.first]; i < query->chain.length; i++) {
        while (next < partner[i])
            fputc(tolower(RESIDUE_LETTERS[template_kind(hit->template, next++)]), file);
        fputc(partner[i] < 0 ? '-' : RESIDUE_LETTERS[template_kind(hit->template, next++)], file);
    }
    fputc('\n', file);
}

void hits_write_a3m(FILE *file, const Hits *hits, const Query *query, const char *id) {
    fputc('>', file);
    listing_field(file, id, '\n');
    for (int i = 0; i < query->chain.length; i++)
        fputc(RESIDUE_LETTERS[query->chain.residues[i].kind], file);
    fputc('\n', file);
    for (int k = 0; k < hits->count; k++)
        write_row(file, &hits->items[k], query);
}

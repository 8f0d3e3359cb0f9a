/* Finds a query's templates in a library: a fast filter over all of it, then threading for the best. */
#pragma once

#include "protein/threading.h"

typedef struct {
    Template *templates;
    int count;
    int64_t residues;
} Library;

typedef struct {
    const Template *template;
    Threading threading;
    int paired, identical;
    double expect; /* how many chains of the library would match the profile as well by chance */
} Hit;

typedef struct {
    Hit *items;
    int count;
} Hits;

void search_destroy_hits(Hits *hits);

/* Takes the threading over. `searched` is the number of residues that the template was picked from. */
Hit search_hit(const Query *query, const Template *template, Threading threading, int64_t searched);

typedef struct {
    int most_hits;
    double most_identity; /* 0 to 1 */
    const Chain *native;  /* if given, templates are aligned to it by structure; it has the query's length */
} Search;

/* Whether the sequence, the first pass or the native shows that the template has the query's fold. */
bool search_is_convincing(const Search *search, const Query *query, const Hit *hit);
bool search_is_too_alike(const Search *search, const Hit *hit);

/* Aligns by structure alone, and gives the TM-score as the score. */
Hit search_hit_by_native(const Query *query, const Template *template, const Chain *native, int64_t searched);

/* Adds convincing hits, best first, until there are `most_hits`. */
void search_library(const Library *library, const Query *query, const Search *search, Hits *hits);

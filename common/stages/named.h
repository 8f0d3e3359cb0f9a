/* The structures that a user names for a query: template files, the hits of an HHsearch report, the native. */
#pragma once

#include "formats/record.h"
#include "protein/search.h"

/* `given` is FILE, FILE:CHAIN, or a folder with a file for each id. Without a chain's name, the chain that is
 * most like the query is taken. `template` is the caller's to destroy, and stays empty if the folder has none.
 * The hit is not yet judged. */
bool named_template(const char *given, const Record *record, const Query *query, const Chain *native,
                    Template *template, Hit *hit, Error *error);

/* The file that `given` means for a record, for free(); nullptr if a folder has none. */
char *named_structure_path(const char *given, const Record *record);
char *named_report_path(const char *given, const Record *record);

/* Whether that template's sequence is too unlike the record's to align without a first pass. One in
 * a pipe is taken to be. */
bool named_is_remote(const char *given, const Record *record);

/* Adds the report's likely hits that the library has, as the report aligns them. */
bool named_by_report(const char *given, const Record *record, const Query *query, const Library *library,
                     const Search *search, Hits *hits, Error *error);

/* The query's chain with the atoms of its known structure. It is the caller's to destroy. */
bool named_native(const char *given, const Record *record, Chain *native, Error *error);

/* A library of templates, from streams of chain records. */
#pragma once

#include "base/options.h"
#include "formats/record.h"
#include "protein/search.h"

/* Hands each record of some streams, or of stdin for none, to `take`, up to the first that fails. */
typedef bool ChainTaker(void *state, const Record *record, Error *error);
bool library_read_chains(Texts paths, ChainTaker *take, void *state, Error *error);

/* `library` starts empty, and is the caller's to destroy whatever the result. */
bool library_load(Library *library, Texts paths, Error *error);
void library_destroy(Library *library);

/* The chain that an HH-suite database calls `name`, or nullptr. */
const Template *library_find(const Library *library, const char *name);

/* A chain's atoms as a record of kind `chain`, in six bytes each. tdf-chains(1) gives the tensors. */
#pragma once

#include "formats/record.h"
#include "protein/chain.h"

/* ENTRY_CHAIN, as HH-suite's and AlphaFold's databases name a chain. For free(). */
char *chain_record_id(const char *entry, const char *chain);

/* Sets the kind, the sequence and the tensors. */
bool chain_record_fill(Record *record, const Chain *chain, Error *error);

/* Checks the record. The chain has the record's whole sequence, and a residue may have no atoms. */
bool chain_record_load(const Record *record, Chain *chain, Error *error);

/* Runs the contact network on an alignment, on the CPU. */
#pragma once

#include "formats/record.h"
#include "protein/msa.h"

char *contact_maps_weights(Error *error); /* the network's file */

/* Adds `contacts`, `odds` and the hints to a record that has the weighed alignment's `profile`. With `keep`, it
 * adds what they were made from as well: `covariation`, and its first channel as `couplings`. */
bool contact_maps_add(const Msa *msa, bool keep, Record *record, Error *error);

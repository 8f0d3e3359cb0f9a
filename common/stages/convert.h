/* From an item to a chain or a geometry, for its own sequence or another. */
#pragma once

#include "protein/align.h"
#include "stages/items.h"

/* The structure's chain of that name or, for nullptr, the one that is most like `like`, which gets its
 * `partner`s.
 */
const Chain *convert_best_chain(const Structure *structure, const char *name, const Chain *like, int *partner,
                                Alignment *alignment, Error *error);

/* The item's own geometry. A structure gives that of the named chain or, for nullptr, the first with a
 * backbone.
 */
bool convert_alone(const Item *item, const char *chain, Record *geometry, Error *error);

/* The item's geometry on the sequence of `target`, whose metadata it takes. The two are aligned: what the item
 * lacks is unknown, and a homologue's planes are widened. Maps without a sequence go on one of their length. */
bool convert_onto(const Item *item, const char *chain, const Record *target, Record *geometry, Error *error);

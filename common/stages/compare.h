/* One model against one native, as the fields of a line of tdf-score's table. */
#pragma once

#include "stages/items.h"
#include "stages/score.h"

/* Two structures have one set of columns; a pair with a geometry in it has another. */
const char *compare_header(const Item *model, const Item *native);

/* The fields after the id, for free(); nullptr for an error. */
char *compare_items(const Item *model, const Item *native, const ScoreSettings *settings, Error *error);

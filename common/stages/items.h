/* What tdf-geom, tdf-score and tdf-plot read: structures and geometries, told apart by their contents. An
 * operand is a PDB or mmCIF file, a stream, a PNG, an .npz, or a folder of them. */
#pragma once

#include "base/options.h"
#include "formats/stream.h"
#include "formats/structure.h"

/* Zero is an empty item. */
typedef struct {
    Record record;       /* a geometry, an error, or for a structure just its id */
    Structure structure; /* has an id only if the item is one */
    char *stem;          /* its file's name, without folder and endings */
    bool upstream;       /* it is an earlier tool's error */
    bool lone;           /* the operands are one file, and hold nothing else */
} Item;

void item_destroy(Item *item);
bool item_is_structure(const Item *item);
bool item_is_error(const Item *item);
const char *item_id(const Item *item);

typedef struct {
    char **paths;
    int count, next;
    bool one_file;
    Input *input; /* while it has more */
    StreamReader stream;
    StructureReader structures;
} Items;

Items items_open(Texts operands); /* none is stdin */
void items_close(Items *items);

/* False at the end, which never comes first. Whatever goes wrong becomes an error item in its place. */
bool items_next(Items *items, Item *item);

/* A geometry as images: one grey PNG for each plane, named STEM.dist.png and so on. */
#pragma once

#include "formats/record.h"

/* The record's id, sequence and numbering go in each file's text. */
bool images_write(const char *stem, const Record *geometry, Error *error);

/* The STEM of a plane's image, for free(); nullptr if the name is not one. */
char *images_stem(const char *path);

/* Reads the image at `path` and those of the other planes that lie beside it; one with any other name is a
 * distance map. Only the distances must be there. Any kind of PNG serves, as long as it is grey to the eye. The
 * planes come back reconciled, and the record has what metadata the files kept. */
bool images_read(const char *path, Record *geometry, Error *error);

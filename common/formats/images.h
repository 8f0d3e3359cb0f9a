/* A geometry as images: one grey PNG for each plane. */
#pragma once

#include "protein/geometry.h"

/* Writes STEM.dist.png and the other six. The sequence goes in each file's text. */
bool images_write(const char *stem, const Geometry *geometry, const char *id, const char *sequence,
                  Error *error);

/* Predicted distributions in NumPy's .npz: the arrays dist, omega, theta and phi, each [L, L, bins]. */
#pragma once

#include "formats/record.h"

/* Reads trRosetta's layout, whose first bin is "no contact", and RoseTTAFold's, whose last is. Only dist must
 * be there. The planes come back reconciled, and the record has a sequence only if npz_write left one. */
bool npz_read(const char *path, Record *geometry, Error *error);

/* Writes trRosetta's layout, with 37, 25, 25 and 13 bins of float32. The zip's comment holds the sequence. */
bool npz_write(const char *path, const Record *geometry, Error *error);

#define NPY_MAGIC "\x93NUMPY"
#define NPZ_COMMENT "sequence "

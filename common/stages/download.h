/* The only code that uses the network. */
#pragma once

#include "base/error.h"
#include "base/progress.h"

/* Adds the rest of the file at `url` to whatever `path` already holds. A transfer that breaks off is resumed
 * for as long as each try gains something. */
bool download_resume(const char *url, const char *path, Progress *progress, Error *error);

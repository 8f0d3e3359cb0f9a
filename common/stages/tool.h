/* The whole of a pipeline tool's main: records in, stages, results out. */
#pragma once

#include "stages/settings.h"

/* Parses the command line into `settings`, runs, and gives the exit status. */
int tool_main(const Command *command, Settings settings, int argc, char **argv);

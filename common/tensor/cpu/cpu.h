/* The CPU back end. Everything in this folder but cpu.c and openblas.c is compiled once for each instruction
 * set, and the best that the processor has is chosen at run time. */
#pragma once

#include "tensor/backend.h"

/* The sets that this processor can run, best first, up to a nullptr. */
const char *cpu_instruction_set(int rank);

/* For no set, the one that TDFOLD_CPU names, or else the best. It uses OpenMP's threads, as many as are set
 * now. Results do not depend on their number. */
Backend *cpu_create(const char *instruction_set, Precision precision, Error *error);

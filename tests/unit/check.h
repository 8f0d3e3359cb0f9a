/* A unit test is a program, tests/unit/test_NAME.c, that stops at the first failed check. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                                       \
    do {                                                                                                       \
        if (!(condition)) {                                                                                    \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                            \
            exit(EXIT_FAILURE);                                                                                \
        }                                                                                                      \
    } while (0)

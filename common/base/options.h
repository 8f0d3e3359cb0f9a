/* Command lines. One table gives a tool its parsing, its checks and its --help. */
#pragma once

#include "base/common.h"

typedef enum {
    OPTION_FLAG,    /* bool */
    OPTION_INTEGER, /* int, from `least` to `most` */
    OPTION_REAL,    /* double, likewise */
    OPTION_TEXT,    /* const char *, not empty */
    OPTION_TEXTS,   /* Texts: the option may be repeated */
    OPTION_CHOICE,  /* an enum: the place of the value in `argument`, which reads "a|b|c" */
    OPTION_RANGE,   /* Range: "A-B", both from `least` to `most` */
    OPTION_PART,    /* Range: "A/B", likewise */
} OptionType;

typedef struct {
    const char **items; /* for free() */
    int count;
} Texts;

typedef struct {
    int first, last; /* inclusive; both 0 when not given */
} Range;

typedef struct {
    const char *name;     /* without dashes; nullptr ends a table */
    const char *argument; /* as --help shows it; nullptr for a flag */
    const char *help;
    OptionType type;
    size_t offset; /* of the value, in the tool's settings */
    double least, most;
    char letter;
} Option;

enum { OPTION_TABLES = 12 };

typedef struct {
    const char *name, *operands, *summary, *example;
    const Option *tables[OPTION_TABLES];
} Command;

/* Fills `settings`, which holds the defaults, and `operands`, which points into argv. Returns true to go on.
 * Otherwise it has answered --help or --version, or reported wrong usage, and main returns `*status`. */
bool options_parse(const Command *command, int argc, char **argv, void *settings, Texts *operands, int *status);

/* Reports wrong usage that the table cannot see, and returns the exit status for it. */
PRINTF(2) int options_misused(const Command *command, const char *format, ...);

/* An option's value in `settings`, spelled so that different values differ. For free(). */
char *options_value(const Option *option, const void *settings);

/* From the name of an OPTION_CHOICE's value, and to it, for free(). */
bool options_parse_choice(const char *choices, const char *text, int *value);
char *options_choice_name(const char *choices, int value);

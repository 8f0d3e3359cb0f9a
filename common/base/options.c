#include "base/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

enum { MOST_OPTIONS = 96, FIRST_CODE = 256, HELP_COLUMN = 28, HELP_WIDTH = 80 };

static const Option STANDARD[] = {
    {"help", nullptr, "show this help", .letter = 'h'},
    {"version", nullptr, "show the version", .letter = 0},
};

int options_misused(const Command *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = text_vformat(format, arguments);
    va_end(arguments);
    error_report("%s (see '%s --help')", message, command->name);
    free(message);
    return EXIT_USAGE;
}

char *options_choice_name(const char *choices, int value) {
    for (; value > 0 && strchr(choices, '|'); value--)
        choices = strchr(choices, '|') + 1;
    return text_format("%.*s", (int)strcspn(choices, "|"), choices);
}

static void print_wrapped(const char *text, int indent) {
    for (int room = HELP_WIDTH - indent; (int)strlen(text) > room;) {
        const char *space = memrchr(text, ' ', room + 1);
        if (!space)
            break;
        printf("%.*s\n%*s", (int)(space - text), text, indent, "");
        text = space + 1;
    }
    puts(text);
}

static void print_help(const Command *command, const Option *const *options, int count) {
    printf("Usage: %s [OPTION]... %s\n", command->name, command->operands);
    print_wrapped(command->summary, 0);
    puts("\nOptions:");
    for (int k = 0; k < count; k++) {
        const Option *option = options[k];
        int used = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        used += printf("--%s%s%s", option->name, option->argument ? " " : "",
                       option->argument ? option->argument : "");
        bool crowded = used + 2 > HELP_COLUMN;
        printf("%s%*s", crowded ? "\n" : "", crowded ? HELP_COLUMN : HELP_COLUMN - used, "");
        print_wrapped(option->help, HELP_COLUMN);
    }
    printf("\nExample:\n  %s\n\nThe manual is %s(1).\n", command->example, command->name);
}

static bool parse_integer(const Option *option, const char *text, int *value) {
    int64_t wide;
    bool valid = text_to_integer(text, &wide) && (double)wide >= option->least && (double)wide <= option->most;
    *value = valid ? (int)wide : 0;
    return valid;
}

static bool parse_range(const Option *option, const char *text, Range *range) {
    char *first = text_copy(text), *dash = strchr(first, option->type == OPTION_PART ? '/' : '-');
    if (dash)
        *dash = '\0';
    bool valid =
        dash && parse_integer(option, first, &range->first) && parse_integer(option, dash + 1, &range->last);
    free(first);
    return valid && range->first <= range->last;
}

bool options_parse_choice(const char *choices, const char *text, int *value) {
    for (*value = 0; choices && *choices; ++*value) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(text) && text_starts(choices, text))
            return true;
        choices += length + (choices[length] == '|');
    }
    return false;
}

static bool store(const Option *option, const char *text, void *value, Error *wanted) {
    double *real = value;
    Texts *texts = value;
    switch (option->type) {
    case OPTION_FLAG: *(bool *)value = true; return true;
    case OPTION_INTEGER:
        return parse_integer(option, text, value) ||
               error_set(wanted, "a whole number from %.0f to %.0f", option->least, option->most);
    case OPTION_REAL:
        return (text_to_real(text, real) && *real >= option->least && *real <= option->most) ||
               error_set(wanted, "a number from %g to %g", option->least, option->most);
    case OPTION_TEXT: *(const char **)value = text; break;
    case OPTION_TEXTS: *APPEND(texts->items, texts->count) = text; break;
    case OPTION_CHOICE:
        return options_parse_choice(option->argument, text, value) || error_set(wanted, "%s", option->argument);
    case OPTION_RANGE:
        return parse_range(option, text, value) ||
               error_set(wanted, "a range such as 10-120, counted from %.0f", option->least);
    case OPTION_PART:
        return parse_range(option, text, value) ||
               error_set(wanted, "a part such as 3/8, counted from %.0f, of at most %.0f", option->least,
                         option->most);
    }
    return *text || error_set(wanted, "%s", option->argument);
}

static char *spell_texts(Texts texts) {
    char *all = text_copy("");
    for (int k = 0; k < texts.count; k++) {
        char *longer = text_format("%s%zu:%s", all, strlen(texts.items[k]), texts.items[k]);
        free(all);
        all = longer;
    }
    return all;
}

char *options_value(const Option *option, const void *settings) {
    const void *value = (const char *)settings + option->offset;
    const char *const *text = value;
    const Range *range = value;
    switch (option->type) {
    case OPTION_FLAG: return text_format("%d", *(const bool *)value);
    case OPTION_REAL: return text_format("%.17g", *(const double *)value);
    case OPTION_TEXT: return text_copy(*text ? *text : "");
    case OPTION_TEXTS: return spell_texts(*(const Texts *)value);
    case OPTION_RANGE:
    case OPTION_PART: return text_format("%d %d", range->first, range->last);
    default: return text_format("%d", *(const int *)value);
    }
}

static int collect(const Command *command, const Option **options) {
    int count = 0;
    for (int table = 0; table < OPTION_TABLES && command->tables[table]; table++)
        for (const Option *option = command->tables[table]; option->name; option++)
            options[count++] = option;
    for (int k = 0; k < COUNT(STANDARD); k++)
        options[count++] = &STANDARD[k];
    return count;
}

bool options_parse(const Command *command, int argc, char **argv, void *settings, Texts *operands,
                   int *status) {
    const Option *options[MOST_OPTIONS];
    int count = collect(command, options);
    struct option names[MOST_OPTIONS + 1] = {};
    char letters[2 * MOST_OPTIONS + 2] = ":", *next_letter = letters + 1;
    for (int k = 0; k < count; k++) {
        int code = options[k]->letter ? options[k]->letter : FIRST_CODE + k;
        names[k] = (struct option){options[k]->name, options[k]->argument != nullptr, nullptr, code};
        if (options[k]->letter)
            next_letter += sprintf(next_letter, "%c%s", code, options[k]->argument ? ":" : "");
    }
    for (int code; (code = getopt_long(argc, argv, letters, names, nullptr)) != -1;) {
        int k = 0;
        while (k < count && names[k].val != code)
            k++;
        Error wanted;
        if (code == ':') {
            *status = options_misused(command, "%s needs a value", argv[optind - 1]);
        } else if (k == count && optopt > 0 && optopt < FIRST_CODE) {
            *status = options_misused(command, "unknown option -%c", optopt);
        } else if (k == count) {
            *status = options_misused(command, "unknown option %s", argv[optind - 1]);
        } else if (k >= count - COUNT(STANDARD)) {
            if (code == 'h')
                print_help(command, options, count);
            else
                printf("%s (TDFold) %s\n", command->name, TDFOLD_VERSION);
            *status = fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
        } else if (!store(options[k], optarg, (char *)settings + options[k]->offset, &wanted)) {
            *status =
                options_misused(command, "--%s takes %s, not '%s'", options[k]->name, wanted.message, optarg);
        } else {
            continue;
        }
        return false;
    }
    *operands = (Texts){(const char **)argv + optind, argc - optind};
    return true;
}

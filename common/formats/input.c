#include "formats/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/signature.h"

enum { LINE_BLOCK = 1 << 16, CHARACTER_BLOCK = 1 << 12, ESCAPE = 0x1b, DOS_END = 0x1a };

static const char NO_BREAK_SPACE[] = "\xc2\xa0";
static const char *const INVISIBLE[] = {NO_BREAK_SPACE, "\xef\xbb\xbf", "\xe2\x80\x8b"};

struct Input {
    gzFile file;
    char *name;
    Error failure;
    size_t start, end; /* of what is read but not yet taken */
    size_t room;
    uint8_t *buffer; /* with a byte to spare */
    bool plain;      /* no line in it needs tidying */
};

Input *input_open(const char *path, Error *error) {
    bool standard = text_equal(path, "-");
    int descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    gzFile file = descriptor < 0 ? nullptr : gzdopen(descriptor, "rb");
    if (!file) {
        error_set(error, "cannot read %s: %s", standard ? "stdin" : path, strerror(errno));
        return nullptr;
    }
    Input *input = NEW(Input, 1);
    input->file = file;
    input->buffer = NEW(uint8_t, 1);
    input->name = text_copy(standard ? "stdin" : path);
    return input;
}

void input_close(Input *input) {
    if (!input)
        return;
    gzclose(input->file);
    free(input->buffer);
    free(input->name);
    free(input);
}

const char *input_name(const Input *input) {
    return input->name;
}

bool input_is_pipe(const char *path) {
    struct stat status;
    return text_equal(path, "-") || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

static bool ends_with(const char *name, size_t length, const char *ending) {
    size_t tail = strlen(ending);
    return length > tail && strncasecmp(name + length - tail, ending, tail) == 0;
}

static size_t length_without_gz(const char *name) {
    return strlen(name) - (ends_with(name, strlen(name), ".gz") ? strlen(".gz") : 0);
}

char *input_stem(const Input *input) {
    const char *slash = strrchr(input->name, '/'), *name = slash ? slash + 1 : input->name;
    char *stem = text_format("%.*s", (int)length_without_gz(name), name), *dot = strrchr(stem, '.');
    if (dot && dot != stem)
        *dot = '\0';
    return stem;
}

bool input_has_ending(const char *name, const char *const *endings) {
    while (*endings && !ends_with(name, length_without_gz(name), *endings))
        endings++;
    return *endings;
}

static size_t fetch(Input *input, void *bytes, size_t count) {
    size_t got = gzfread(bytes, 1, count, input->file);
    int cause = errno, code = Z_OK;
    if (got < count)
        gzerror(input->file, &code);
    if (code != Z_OK && !*input->failure.message)
        error_set(&input->failure, "cannot read %s: %s", input->name,
                  code == Z_ERRNO ? strerror(cause) : "its gzip data is cut short or damaged");
    return got;
}

static size_t held(const Input *input) {
    return input->end - input->start;
}

static bool is_plain(const uint8_t *bytes, size_t count) {
    uint8_t odd = 0;
    for (size_t k = 0; k < count; k++)
        odd |= ((int8_t)bytes[k] <= 0) | (bytes[k] == ESCAPE) | (bytes[k] == DOS_END);
    return !odd;
}

/* Reads up to `wanted` bytes ahead, and gives whether any came. No more is asked of a pipe, whose next record
 * may be minutes away. */
static bool fill(Input *input, size_t wanted) {
    size_t kept = held(input);
    memmove(input->buffer, input->buffer + input->start, kept);
    if (wanted > input->room)
        input->buffer = memory_resize(input->buffer, (input->room = wanted) + 1, 1);
    input->start = 0;
    input->end = kept + fetch(input, input->buffer + kept, wanted - kept);
    input->plain = is_plain(input->buffer, input->end);
    return input->end > kept;
}

size_t input_peek(Input *input, size_t count, const uint8_t **bytes) {
    if (held(input) < count)
        fill(input, count);
    *bytes = input->buffer + input->start;
    return MIN(count, held(input));
}

size_t input_read(Input *input, void *bytes, size_t count) {
    size_t ready = MIN(count, held(input));
    memcpy(bytes, input->buffer + input->start, ready);
    input->start += ready;
    return ready + fetch(input, (char *)bytes + ready, count - ready);
}

bool input_check_is_text(Input *input, const char *if_binary, Error *error) {
    const uint8_t *start;
    size_t count = input_peek(input, SIGNATURE_BYTES, &start);
    const char *known = signature_describe(start, count);
    return (!known && !memchr(start, 0, count)) ||
           error_set(error, "%s is %s", input->name, known ? known : if_binary);
}

bool input_found_empty(const Input *input, Error *error) {
    return error_set(error, "%s is empty%s", input->name,
                     input_is_pipe(input->name) ? ", or is a pipe that was read already; use a file" : "");
}

/* The length of the invisible character that starts here, or 0. */
static size_t invisible_length(const uint8_t *text, size_t count) {
    for (int k = 0; *text >= 0x80 && k < COUNT(INVISIBLE); k++)
        if (count >= strlen(INVISIBLE[k]) && memcmp(text, INVISIBLE[k], strlen(INVISIBLE[k])) == 0)
            return strlen(INVISIBLE[k]);
    return 0;
}

static size_t line_end_length(const uint8_t *text, size_t count) {
    return count >= 2 && text[0] == '\r' && text[1] == '\n' ? 2 : MIN(count, 1);
}

int input_character(Input *input) {
    enum { LONGEST_CHARACTER = 3 };
    if (held(input) < LONGEST_CHARACTER && !fill(input, CHARACTER_BLOCK) && !held(input))
        return EOF;
    const uint8_t *next = input->buffer + input->start;
    size_t invisible = invisible_length(next, held(input));
    input->start += invisible ? invisible : line_end_length(next, held(input));
    return invisible ? ' ' : *next == '\r' ? '\n' : *next == DOS_END ? ' ' : *next;
}

/* Where the line ends, given that it is not before `from`. It looks a little way at a time, since a file may
 * lack one of the two characters altogether. */
static size_t line_length(const Input *input, size_t from) {
    enum { STRETCH = 256 };
    const uint8_t *line = input->buffer + input->start;
    for (; from < held(input); from += STRETCH) {
        size_t count = MIN(STRETCH, held(input) - from);
        const uint8_t *feed = memchr(line + from, '\n', count),
                      *carriage = memchr(line + from, '\r', feed ? (size_t)(feed - line) - from : count);
        if (carriage || feed)
            return (carriage ? carriage : feed) - line;
    }
    return held(input);
}

static size_t tidy(uint8_t *line, size_t length) {
    size_t kept = 0;
    for (size_t k = 0, invisible; k < length; k += MAX(invisible, 1)) {
        invisible = invisible_length(line + k, length - k);
        if (invisible && line[k] == (uint8_t)*NO_BREAK_SPACE)
            line[kept++] = ' ';
        else if (!invisible && line[k] && line[k] != DOS_END)
            line[kept++] = line[k];
    }
    return kept;
}

char *input_line(Input *input, size_t *length) {
    size_t found = line_length(input, 0);
    while (found + 1 >= held(input) && found <= INPUT_LONGEST_LINE && /* a CR needs the byte after it */
           fill(input, MAX(2 * held(input), LINE_BLOCK)))
        found = line_length(input, found);
    uint8_t *line = input->buffer + input->start;
    if (found > INPUT_LONGEST_LINE)
        error_set(&input->failure, "cannot read %s: it has a line of more than %d bytes", input->name,
                  INPUT_LONGEST_LINE);
    else if (!input->plain && memchr(line, ESCAPE, found))
        error_set(&input->failure, "cannot read %s: it has a terminal's colour codes; save it without them",
                  input->name);
    if (!held(input) || *input->failure.message)
        return nullptr;
    input->start += found + line_end_length(line + found, held(input) - found);
    *length = input->plain ? found : tidy(line, found);
    line[*length] = '\0';
    return (char *)line;
}

bool input_failed(const Input *input, Error *error) {
    if (*input->failure.message)
        *error = input->failure;
    return *input->failure.message;
}

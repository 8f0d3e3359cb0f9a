#include "formats/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/text.h"

enum { LONGEST_LINE = 1 << 16 };

struct Input {
    gzFile file;
    char *name;
    Error failure;
    size_t start, end; /* of what is read but not yet taken */
    uint8_t buffer[LONGEST_LINE + 1];
};

Input *input_open(const char *path, Error *error) {
    bool standard = text_equal(path, "-");
    int descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    gzFile file = descriptor < 0 ? NULL : gzdopen(descriptor, "rb");
    if (!file) {
        error_set(error, "cannot read %s: %s", standard ? "stdin" : path, strerror(errno));
        return NULL;
    }
    Input *input = NEW(Input, 1);
    input->file = file;
    input->name = text_copy(standard ? "stdin" : path);
    return input;
}

void input_close(Input *input) {
    if (!input)
        return;
    gzclose(input->file);
    free(input->name);
    free(input);
}

const char *input_name(const Input *input) {
    return input->name;
}

char *input_stem(const Input *input) {
    const char *slash = strrchr(input->name, '/');
    char *stem = text_copy(slash ? slash + 1 : input->name);
    for (int endings = 1 + text_ends(stem, ".gz"); endings > 0; endings--) {
        char *dot = strrchr(stem, '.');
        if (dot && dot != stem)
            *dot = '\0';
    }
    return stem;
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

/* Reads up to `wanted` bytes ahead. No more is asked of a pipe, whose next record may be minutes away. */
static void fill(Input *input, size_t wanted) {
    size_t held = input->end - input->start;
    memmove(input->buffer, input->buffer + input->start, held);
    input->start = 0;
    input->end = held + fetch(input, input->buffer + held, wanted - held);
}

size_t input_peek(Input *input, size_t count, const uint8_t **bytes) {
    if (input->end - input->start < count)
        fill(input, count);
    *bytes = input->buffer + input->start;
    return MIN(count, input->end - input->start);
}

size_t input_read(Input *input, void *bytes, size_t count) {
    size_t held = MIN(count, input->end - input->start);
    memcpy(bytes, input->buffer + input->start, held);
    input->start += held;
    return held + fetch(input, (char *)bytes + held, count - held);
}

int input_character(Input *input) {
    if (input->end - input->start < 2)
        fill(input, INPUT_MOST_PEEK);
    if (input->start == input->end)
        return EOF;
    int character = input->buffer[input->start++];
    if (character == '\r' && input->start < input->end && input->buffer[input->start] == '\n')
        input->start++;
    return character == '\r' ? '\n' : character;
}

static char *line_end(char *text, size_t count) {
    char *feed = memchr(text, '\n', count),
         *carriage = memchr(text, '\r', feed ? (size_t)(feed - text) : count);
    return carriage ? carriage : feed;
}

char *input_line(Input *input, size_t *length) {
    char *buffer = (char *)input->buffer, *end = line_end(buffer + input->start, input->end - input->start);
    if (!end || (*end == '\r' && end + 1 == buffer + input->end)) {
        fill(input, LONGEST_LINE);
        end = line_end(buffer, input->end);
    }
    if (!end && input->end == LONGEST_LINE)
        error_set(&input->failure, "cannot read %s: it has a line of more than %d bytes", input->name,
                  LONGEST_LINE);
    if (!end && (!input->end || *input->failure.message))
        return NULL;
    char *line = buffer + input->start, *last = buffer + input->end;
    end = end ? end : last;
    *length = end - line;
    input->start = MIN(end + 1, last) - buffer + (end + 1 < last && end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    return line;
}

bool input_failed(const Input *input, Error *error) {
    if (*input->failure.message)
        *error = input->failure;
    return *input->failure.message;
}

/* A file or stdin to read, gzipped or not. */
#pragma once

#include "base/error.h"

typedef enum { READ_ERROR = -1, READ_END, READ_OK } ReadResult;

typedef struct Input Input;

Input *input_open(const char *path, Error *error); /* "-" is stdin */
void input_close(Input *input);

const char *input_name(const Input *input); /* for messages: the path, or "stdin" */
char *input_stem(const Input *input);       /* the file's name without folder and endings, for free() */

bool input_is_pipe(const char *path); /* or stdin: it can be read only once */

/* Whether a file's name has one of the endings, up to a nullptr: in either case, with or without .gz. */
bool input_has_ending(const char *name, const char *const *endings);

/* These give fewer bytes than asked for, or EOF, at the end or after a failure. */
size_t input_peek(Input *input, size_t count, const uint8_t **bytes);
size_t input_read(Input *input, void *bytes, size_t count);

/* Text. Every kind of line end counts (LF, CRLF or CR), and what editors and web pages leave does no harm. */

bool input_check_is_text(Input *input, const char *if_binary, Error *error); /* "FILE is `if_binary`" */
bool input_found_empty(const Input *input, Error *error);                    /* says so, and gives false */

/* A line end reads as '\n'. A byte-order mark, a zero-width space and a no-break space read as a space. */
int input_character(Input *input);

/* The next line, or nullptr. It lacks its end and any character without width, NUL included, and its no-break
 * spaces are plain. The caller may change it, and it holds until the next call on the input. A longer line than
 * this is a failure, and so are a terminal's colour codes. */
enum { INPUT_LONGEST_LINE = 1 << 22 };
char *input_line(Input *input, size_t *length);

/* Whether reading stopped for another reason than a proper end. */
bool input_failed(const Input *input, Error *error);

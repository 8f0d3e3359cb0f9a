/* A file or stdin to read, gzipped or not. */
#pragma once

#include "base/error.h"

typedef enum { READ_ERROR = -1, READ_END, READ_OK } ReadResult;

typedef struct Input Input;

Input *input_open(const char *path, Error *error); /* "-" is stdin */
void input_close(Input *input);

const char *input_name(const Input *input); /* for messages: the path, or "stdin" */
char *input_stem(const Input *input);       /* the file's name without folder and endings, for free() */

/* These give fewer bytes than asked for, or EOF, at the end or after a failure. */
enum { INPUT_MOST_PEEK = 4096 };
size_t input_peek(Input *input, size_t count, const uint8_t **bytes);
size_t input_read(Input *input, void *bytes, size_t count);
int input_character(Input *input); /* for text: every kind of line end is '\n' */

/* The next line without its end (LF, CRLF or CR), or NULL. The caller may change it, and it holds until the
 * next call on the input. A line of more than 64 KB is a failure. */
char *input_line(Input *input, size_t *length);

/* Whether reading stopped for another reason than a proper end. */
bool input_failed(const Input *input, Error *error);

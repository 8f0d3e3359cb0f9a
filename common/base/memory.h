/* Host memory. */
#pragma once

#include "base/common.h"

/* For bookkeeping: zeroed, never nullptr, released with free(). They abort when memory runs out, so anything
 * that grows with the square of a chain's length, or with a file's size, uses malloc or memory_map and checks.
 */
void *memory_new(size_t count, size_t size);
void *memory_resize(void *block, size_t count, size_t size);
#define NEW(type, count) ((type *)memory_new(count, sizeof(type)))

/* Makes room for item `count` in a list that grows an item at a time; gives the list. */
void *memory_grow(void *list, size_t count, size_t size);
#define APPEND(list, count) ((list) = memory_grow(list, count, sizeof(*(list))), &(list)[(count)++])

/* A large zeroed block, on huge pages where the system has them; nullptr when there is no room. */
void *memory_map(size_t bytes);
void memory_unmap(void *block, size_t bytes);
size_t memory_mapped_size(size_t bytes); /* what memory_map really maps, for munmap */

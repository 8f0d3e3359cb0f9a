#include "base/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/error.h"

static const size_t HUGE_PAGE = (size_t)2 << 20;

static void *required(void *block) {
    if (!block) {
        error_report("out of memory");
        abort();
    }
    return block;
}

void *memory_new(size_t count, size_t size) {
    return required(calloc(MAX(count, 1), size));
}

void *memory_resize(void *block, size_t count, size_t size) {
    return required(reallocarray(block, MAX(count, 1), size));
}

void *memory_grow(void *list, size_t count, size_t size) {
    bool full = (count & (count - 1)) == 0; /* the capacity is the next power of two */
    return full ? memory_resize(list, 2 * count, size) : list;
}

size_t memory_mapped_size(size_t bytes) {
    return ROUND_UP(MAX(bytes, 1), HUGE_PAGE);
}

void *memory_map(size_t bytes) {
    size_t size = memory_mapped_size(bytes);
    char *area = mmap(nullptr, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return nullptr;
    size_t before = -(uintptr_t)area % HUGE_PAGE;
    if (before)
        munmap(area, before);
    munmap(area + before + size, HUGE_PAGE - before);
    madvise(area + before, size, MADV_HUGEPAGE);
    return area + before;
}

void memory_unmap(void *block, size_t bytes) {
    if (block)
        munmap(block, memory_mapped_size(bytes));
}

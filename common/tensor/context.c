#include "tensor/context.h"

#include <sanitizer/asan_interface.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"

/* A rehearsal's tensors lie at addresses that no memory has. */
static char *const NOWHERE = (char *)((uintptr_t)1 << 60); // NOLINT(performance-no-int-to-ptr)

enum { CACHE_LINE_FLOATS = 16 };

static char *base(const Context *c) {
    return c->rehearsing ? NOWHERE : c->memory;
}

/* Lets ASan see a use of arena memory outside the live tensors. */
static void set_usable(const Context *c, size_t offset, size_t bytes, bool usable) {
    if (!c->backend->on_host || c->rehearsing || !c->memory)
        return;
    ASAN_POISON_MEMORY_REGION(c->memory + offset, usable ? 0 : bytes);
    ASAN_UNPOISON_MEMORY_REGION(c->memory + offset, usable ? bytes : 0);
}

static void release_memory(Context *c) {
    c->rehearsing = false;
    set_usable(c, 0, c->capacity, true);
    if (c->memory)
        c->backend->release(c->backend, c->memory, c->capacity);
    c->memory = nullptr;
    c->capacity = 0;
}

Context context_create(Backend *backend) {
    return (Context){.backend = backend};
}

void context_destroy(Context *c) {
    release_memory(c);
    arena_destroy(&c->arena);
}

void context_rehearse(Context *c) {
    arena_clear(&c->arena);
    c->rehearsing = true;
    c->failed = false;
}

/* All threads fetch new memory's large pages at once, which otherwise they would wait for one at a time. */
static void touch_pages(volatile char *memory, size_t bytes) {
    size_t page = memory_mapped_size(1);
#pragma omp parallel for schedule(dynamic)
    for (size_t at = 0; at < bytes; at += page)
        memory[at] = 0;
}

bool context_reserve(Context *c, Error *error) {
    size_t need = c->arena.peak;
    arena_clear(&c->arena);
    c->rehearsing = false;
    if (!context_check(c, error))
        return false;
    if (need > c->capacity) {
        release_memory(c);
        size_t available = c->backend->free_memory(c->backend);
        c->memory = need <= available ? c->backend->allocate(c->backend, need) : nullptr;
        if (!c->memory && need <= available)
            return error_set(error, "it needs %.2f GB of memory, which this process may not take",
                             1e-9 * (double)need);
        if (!c->memory)
            return error_set(error, "it needs %.2f GB of %smemory, and %.2f GB are free", 1e-9 * (double)need,
                             c->backend->on_host ? "" : "GPU ", 1e-9 * (double)available);
        c->capacity = need;
        if (c->backend->on_host)
            touch_pages(c->memory, need);
    }
    set_usable(c, 0, c->capacity, false);
    return true;
}

bool context_check(const Context *c, Error *error) {
    if (c->failed || c->backend->failed)
        *error = c->backend->failed ? c->backend->error : c->error;
    return !c->failed && !c->backend->failed;
}

bool context_is_live(const Context *c) {
    return !c->rehearsing && !c->failed && !c->backend->failed;
}

void context_fail(Context *c, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_keep_first(&c->error, &c->failed, format, arguments);
    va_end(arguments);
}

bool context_require(Context *c, bool condition, const char *operation) {
    if (!condition)
        context_fail(c, "the sizes of the record's tensors and the model's weights do not fit (in '%s')",
                     operation);
    return !c->failed;
}

void context_run(Context *c, Operation operation, const void *items, int rows, int columns) {
    if (context_is_live(c))
        c->backend->run[operation](c->backend, items, rows, columns);
}

static void *take(Context *c, size_t bytes) {
    size_t offset = arena_take(&c->arena, bytes);
    if (!c->rehearsing && c->arena.peak > c->capacity) {
        context_fail(c, "the work took more memory than its rehearsal");
        return nullptr;
    }
    set_usable(c, offset, bytes, true);
    return base(c) + offset;
}

static bool can_make(Context *c, int rows, int columns, int channels) {
    return context_require(c, rows > 0 && columns > 0 && channels > 0 && (int64_t)rows * columns <= INT32_MAX,
                           "new");
}

Tensor context_new(Context *c, Type type, int rows, int columns, int channels) {
    if (!can_make(c, rows, columns, channels))
        return (Tensor){};
    Tensor t = view_memory(nullptr, type, rows, columns, channels);
    t.data = take(c, tensor_count(t) * array_type_size(type));
    return t;
}

Tensor context_new_planar(Context *c, int rows, int columns, int channels) {
    if (!can_make(c, rows, columns, channels))
        return (Tensor){};
    /* An odd number of cache lines apart, so that a pixel's channels fall in different sets of the cache. */
    int64_t plane = (DIVIDE_UP((int64_t)rows * columns, CACHE_LINE_FLOATS) | 1) * CACHE_LINE_FLOATS;
    return (Tensor){
        take(c, plane * channels * sizeof(float)), TYPE_F32, {rows, columns, channels}, {columns, 1, plane}};
}

Tensor context_upload(Context *c, Tensor host) {
    Tensor t = context_new(c, host.type, host.shape[0], host.shape[1], host.shape[2]);
    if (context_is_live(c))
        c->backend->upload(c->backend, t.data, host.data, tensor_count(t) * array_type_size(t.type));
    return t;
}

Tensor context_from_array(Context *c, const Array *array) {
    int64_t shape[AXES] = {1, 1, 1};
    for (int axis = 0, place = MAX(AXES - array->rank, 0); axis < array->rank; axis++, place++)
        shape[place < AXES ? place : AXES - 1] *= array->shape[axis];
    if (!context_require(c, shape[2] <= INT32_MAX, "upload"))
        return (Tensor){};
    Tensor host = view_memory(array->data, array->type, (int)shape[0], (int)shape[1], (int)shape[2]);
    if (array->type == TYPE_F32 || array->type == TYPE_U8)
        return c->backend->on_host ? host : context_upload(c, host);
    Tensor t = context_new(c, TYPE_F32, host.shape[0], host.shape[1], host.shape[2]);
    float part[1 << 14];
    for (size_t first = 0; t.data && context_is_live(c) && first < array_count(array); first += COUNT(part)) {
        size_t count = MIN((size_t)COUNT(part), array_count(array) - first);
        array_to_floats(array, first, count, part);
        c->backend->upload(c->backend, (float *)t.data + first, part, count * sizeof *part);
    }
    return t;
}

void context_to_record(Context *c, Tensor t, Array array, Record *record) {
    array.type = t.type;
    array.data = t.data;
    bool whole = t.data && view_is_contiguous(t) && (int64_t)array_count(&array) == tensor_count(t);
    if (!context_require(c, whole, "download") || !context_is_live(c))
        return;
    if (c->backend->on_host) {
        record_borrow(record, array);
        return;
    }
    void *data = record_add(record, array, &c->error);
    c->failed = !data;
    if (data)
        c->backend->download(c->backend, data, t.data, array_bytes(&array));
}

Scope context_scope(const Context *c) {
    return c->arena.next_serial;
}

static bool holds(const Context *c, int place, const void *data) {
    return (uintptr_t)data - (uintptr_t)base(c) - c->arena.blocks[place].offset < c->arena.blocks[place].size;
}

static void give_back(Context *c, int place) {
    set_usable(c, c->arena.blocks[place].offset, c->arena.blocks[place].size, false);
    arena_give_back(&c->arena, place);
}

void context_keep(Context *c, Scope scope, const Tensor *kept, int count) {
    for (int place = c->arena.count - 1; place >= 0 && !c->failed && !c->recording; place--) {
        bool needed = c->arena.blocks[place].serial < scope;
        for (int k = 0; k < count; k++)
            needed = needed || holds(c, place, kept[k].data);
        if (!needed)
            give_back(c, place);
    }
}

static int place_of(const Context *c, const void *data) {
    int place = data ? c->arena.count - 1 : -1;
    while (place >= 0 && !holds(c, place, data))
        place--;
    return place;
}

Span context_span(Context *c, const void *data) {
    int place = place_of(c, data);
    context_require(c, place >= 0, "recording");
    return place < 0 ? (Span){(char *)data, 1}
                     : (Span){base(c) + c->arena.blocks[place].offset, c->arena.blocks[place].size};
}

void *context_take_lasting(Context *c, size_t bytes) {
    void *data = take(c, bytes);
    if (data)
        c->arena.blocks[place_of(c, data)].serial = 0;
    return data;
}

void context_give_back(Context *c, const void *lasting) {
    int place = place_of(c, lasting);
    if (place >= 0)
        give_back(c, place);
}

Tensor context_result(Context *c, Scope scope, Tensor result) {
    context_keep(c, scope, &result, 1);
    return result;
}

#include "base/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/basics.h"
#include "base/failure.h"

/* A block's spare room would hide a small overrun. */
#ifdef ECTL_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

constexpr int PAGE = 4096;
constexpr int HUGE_PAGE = 2 << 20;

typedef struct arena_block {
    struct arena_block *next;
    struct arena_block **link; /* what points here */
    size_t capacity;
    size_t used; /* of an array that grows */
    max_align_t items[];
} block;

void run_out_of_memory(size_t count, size_t item_size) {
    fprintf(stderr, "econtrol: out of memory: could not get %.3g GB\n",
            (double)count * (double)item_size / 1e9);
    _Exit(EXIT_FAILED);
}

static size_t size_of(size_t count, size_t item_size) {
    if (count > SIZE_MAX / 4 / item_size)
        run_out_of_memory(count, item_size);
    return count * item_size;
}

/* Huge pages are quicker to fill, and to pick rows from at random. */
static void prefer_huge_pages([[maybe_unused]] block *item) {
#ifdef MADV_HUGEPAGE
    size_t before = (uintptr_t)item % PAGE;
    if (item->capacity >= (size_t)2 * HUGE_PAGE)
        madvise((char *)item - before, before + sizeof *item + item->capacity, MADV_HUGEPAGE);
#endif
}

static void *enlist(arena *memory, block *item, size_t capacity) {
    if (!item)
        run_out_of_memory(capacity, 1);
    *item = (block){memory->blocks, &memory->blocks, capacity, 0};
    if (item->next)
        item->next->link = &item->next;
    memory->blocks = item;
    prefer_huge_pages(item);
    return item->items;
}

void *arena_new(arena *memory, size_t count, size_t item_size) {
    size_t capacity = size_of(count, item_size) + (size_t)2 * CACHE_LINE;
    char *items = enlist(memory, calloc(1, sizeof(block) + capacity), capacity);
    ASAN_POISON_MEMORY_REGION(items, capacity);
    items += CACHE_LINE - (uintptr_t)items % CACHE_LINE;
    ASAN_UNPOISON_MEMORY_REGION(items, count * item_size);
    return items;
}

void *arena_grow(arena *memory, void *items, size_t count, size_t item_size) {
    size_t size = size_of(count, item_size);
    block *item = items ? (block *)((char *)items - offsetof(block, items)) : nullptr;
    if (item && item->capacity >= size) {
        ASAN_UNPOISON_MEMORY_REGION((char *)items + item->used, size - smaller(item->used, size));
        item->used = larger(item->used, size);
        return items;
    }
    if (item) {
        *item->link = item->next;
        if (item->next)
            item->next->link = item->link;
    }
    size_t capacity = size + size / 2;
    items = enlist(memory, realloc(item, sizeof *item + capacity), capacity);
    ASAN_POISON_MEMORY_REGION((char *)items + size, capacity - size);
    return items;
}

char *arena_format(arena *memory, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(nullptr, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = NEW(memory, char, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void arena_absorb(arena *memory, arena *other) {
    while (other->blocks) {
        block *item = other->blocks;
        other->blocks = item->next;
        enlist(memory, item, item->capacity);
    }
}

void arena_release(arena *memory) {
    while (memory->blocks) {
        block *item = memory->blocks;
        memory->blocks = item->next;
        free(item);
    }
}

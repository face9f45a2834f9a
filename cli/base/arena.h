/* Memory that is freed all at once. If it runs out, the command says so and exits. */
#ifndef CLI_BASE_ARENA_H
#define CLI_BASE_ARENA_H

#include <stddef.h>

typedef struct {
    struct arena_block *blocks;
} arena;

/* Zeroed, and on cache lines of its own. */
void *arena_new(arena *memory, size_t count, size_t item_size);
#define NEW(memory, type, count) ((type *)arena_new(memory, count, sizeof(type)))

/* Makes room for `count` items in an array that began as NULL. New items hold anything. */
void *arena_grow(arena *memory, void *items, size_t count, size_t item_size);
#define GROW(memory, items, count) ((items) = arena_grow(memory, items, count, sizeof *(items)))

char *arena_format(arena *memory, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Moves all that `other` holds to `memory`. */
void arena_absorb(arena *memory, arena *other);

void arena_release(arena *memory);

[[noreturn]] void run_out_of_memory(size_t count, size_t item_size);

#endif

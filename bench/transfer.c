/* The least that turning one array into another must do: read the first and write the second. */
#include "base/basics.h"

enum { LINE_WORDS = CACHE_LINE / sizeof(uint32_t), AHEAD = 64 * LINE_WORDS, TURNS = 16384 };

typedef uint32_t line __attribute__((vector_size(CACHE_LINE), aligned(1)));

/* Reading and writing take many turns, and prefetch, as they do in the codec. */
WIDE static void transfer_wide(const uint32_t *source, size_t source_lines, uint32_t *target,
                               size_t target_lines) {
    line sum = {0};
    for (size_t turn = 1, read = 0, written = 0; turn <= TURNS; turn++) {
        for (size_t end = source_lines * turn / TURNS; read < end; read++, source += LINE_WORDS) {
            __builtin_prefetch(source + AHEAD);
            sum += *(const line *)source;
        }
        for (size_t end = target_lines * turn / TURNS; written < end;
             written++, target += LINE_WORDS) {
            __builtin_prefetch(target + AHEAD);
            *(line *)target = sum;
        }
    }
}

void transfer(const void *source, size_t source_size, void *target, size_t target_size);

void transfer(const void *source, size_t source_size, void *target, size_t target_size) {
    transfer_wide(source, source_size / CACHE_LINE, target, target_size / CACHE_LINE);
}

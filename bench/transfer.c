/*
 * The least that a step must do: read one array, update a second and write a third. Memory moves
 * in whole cache lines, so touching one word of each costs as much.
 */
#include "base/basics.h"

enum {
    LINE_WORDS = CACHE_LINE / sizeof(uint32_t),
    AHEAD = 64 * LINE_WORDS,
    LINES_PER_TURN = 32,
};

typedef struct {
    uint32_t *next;
    size_t lines;
    size_t owed; /* lines, times the number of turns */
} array;

/* Runs the statement for this turn's lines of the array, with `line` defined. */
#define EACH_LINE(array, statement)                                                                \
    for ((array).owed += (array).lines; (array).owed >= turns; (array).owed -= turns) {            \
        uint32_t *line = (array).next;                                                             \
        __builtin_prefetch(line + AHEAD);                                                          \
        statement;                                                                                 \
        (array).next += LINE_WORDS;                                                                \
    }

/* The three take many turns, and prefetch, as they do in the codec. */
static uint32_t take_turns(array source, array state, array target) {
    const size_t turns = (source.lines + state.lines + target.lines) / LINES_PER_TURN + 1;
    uint32_t sum = 0;
    for (size_t turn = 0; turn < turns; turn++) {
        EACH_LINE(source, sum += *line)
        EACH_LINE(state, *line += sum)
        EACH_LINE(target, *line = sum)
    }
    return sum;
}

uint32_t transfer(void *source, size_t read, void *state, size_t updated, void *target,
                  size_t written);

uint32_t transfer(void *source, size_t read, void *state, size_t updated, void *target,
                  size_t written) {
    return take_turns((array){source, read / CACHE_LINE, 0},
                         (array){state, updated / CACHE_LINE, 0},
                         (array){target, written / CACHE_LINE, 0});
}

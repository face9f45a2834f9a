/* The least that a step must do: read one array, update a second and write a third. */
#include "base/basics.h"
#include "base/past_cache.h"

constexpr int LINE_WORDS = CACHE_LINE / sizeof(uint32_t);
constexpr int AHEAD = 64 * LINE_WORDS;
constexpr int LINES_PER_TURN = 3;

typedef struct {
    uint32_t *next;
    size_t lines;
    size_t owed; /* lines, times the number of turns */
} array;

/* Runs the statement for this turn's lines of the array, with `line` defined. */
#define EACH_LINE(array, statement)                                                                \
    for ((array).owed += (array).lines; (array).owed >= turns; (array).owed -= turns) {            \
        uint32_t *line = (array).next;                                                             \
        statement;                                                                                 \
        (array).next += LINE_WORDS;                                                                \
    }

static uint32_t *fetching_ahead(uint32_t *line) {
    __builtin_prefetch(line + AHEAD);
    return line;
}

/* Memory moves in whole lines, so a word of each will do where a line has to be read. */
static uint32_t take_turns(array source, array state, array target, bool past_cache) {
    static const uint32_t zeros[LINE_WORDS];
    const size_t turns = (source.lines + state.lines + target.lines) / LINES_PER_TURN + 1;
    state.lines /= 2; /* its halves go side by side, as e and h do, which is faster */
    const size_t half = state.lines * LINE_WORDS;
    uint32_t sum = 0;
    for (size_t turn = 0; turn < turns; turn++) {
        EACH_LINE(source, sum += *fetching_ahead(line))
        EACH_LINE(state, *fetching_ahead(line) += sum; *fetching_ahead(line + half) += sum)
        if (past_cache)
            EACH_LINE(target, ectl_copy_past_cache(line, zeros, CACHE_LINE))
        else
            EACH_LINE(target, memcpy(fetching_ahead(line), zeros, CACHE_LINE))
    }
    ectl_finish_past_cache();
    return sum;
}

uint32_t transfer(void *source, size_t read, void *state, size_t updated, void *target,
                  size_t written);

/* The arrays start on cache lines. A long target is written past the cache, as a direction is. */
uint32_t transfer(void *source, size_t read, void *state, size_t updated, void *target,
                  size_t written) {
    return take_turns((array){source, read / CACHE_LINE, 0},
                      (array){state, updated / CACHE_LINE, 0},
                      (array){target, written / CACHE_LINE, 0}, ectl_pays_past_cache(written));
}

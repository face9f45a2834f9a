/* The options of `econtrol compare` that describe no single run. */
#ifndef CLI_COMPARE_WISHES_H
#define CLI_COMPARE_WISHES_H

#include "train/flags.h"
#include "train/metrics.h"

typedef enum { BY_BITS, BY_BYTES, BY_ROUNDS, BY_EPOCHS, BY_TIME, AXES } axis;

extern const char *const axis_names[AXES];

typedef uint64_t option_set; /* a bit for each train flag */

static inline bool has(uint64_t set, size_t member) {
    return set >> member & 1;
}

/* METRICS, or an empty set of them, leaves the choice to the command. */
typedef struct {
    option_set tuned;
    option_set panels;
    bool panels_given;
    metric by;
    metric target_metric;
    double target; /* NaN: near the best that any curve reaches */
    uint64_t x_axes;
    uint64_t y_axes;
    size_t log_scale; /* bit 0 for x, bit 1 for y; or AUTOMATIC_SCALE */
    unsigned formats;
    const char *title;
    uint64_t threads;
} wishes;

constexpr int AUTOMATIC_SCALE = 4;

typedef struct {
    const char **items;
    size_t count;
} word_list;

/* At commas, but those within an item, as in mlp:128,32 or topk:1%,values=q8. */
word_list split_list(arena *memory, const char *text);

/* With --help, it leaves `asked` unread. */
bool parse_wishes(arena *memory, int argc, char **argv, arguments *given, wishes *asked,
                  failure *why);

#endif

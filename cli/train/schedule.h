/* The step size of each round. */
#ifndef CLI_TRAIN_SCHEDULE_H
#define CLI_TRAIN_SCHEDULE_H

#include "base/arguments.h"

typedef enum {
    CONSTANT,
    TAPER,
    COSINE,
    LINEAR,
    INVERSE,
    INVERSE_SQRT,
    DROP,
    SHAPES
} schedule_shape;

constexpr int MOST_DROPS = 8;

typedef struct {
    double size;
    uint64_t rounds;
    uint64_t ramp;    /* rounds in which it first rises from 0 */
    const char *text; /* of the shape and its marks */
    schedule_shape shape;
    double marks[MOST_DROPS]; /* an inverse's time scale in rounds, or the drops as shares of the
                                 run */
    size_t mark_count;
} schedule;

/* Sets the shape and its marks. */
bool parse_schedule(arena *memory, const char *text, schedule *steps, failure *why);

double step_at(const schedule *steps, uint64_t round);

#endif

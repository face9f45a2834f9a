/* The magnitudes that a rounded value can take. Level 0 is zero. */
#ifndef ECTL_WIRE_LADDER_H
#define ECTL_WIRE_LADDER_H

#include "base/power.h"

/* Enough for all of fp32 at the smallest base. */
constexpr int ECTL_LEVEL_BITS = 11;
constexpr int ECTL_MAX_LEVELS = 1 << ECTL_LEVEL_BITS;

#define ECTL_SMALLEST_BASE 1.1
#define ECTL_LARGEST_BASE 256.0

/* Level j is lowest * base^(j - 1); or, on a ladder of steps, which has no base, lowest * j. */
typedef struct {
    double lowest;
    double base;
} ectl_ladder;

ECTL_INLINE float ectl_rung(ectl_ladder ladder, size_t level) {
    if (level == 0)
        return 0;
    return (float)(ladder.lowest * ectl_whole_power(ladder.base, (unsigned)level - 1));
}

/* A ladder of powers as a table, of which only the part in use is worked out. */
typedef struct {
    ectl_ladder ladder;
    ectl_range known;
    float at[ECTL_MAX_LEVELS + 32]; /* a lookup may read 32 at once */
} ectl_rungs;

ECTL_INLINE void ectl_rungs_open(ectl_rungs *rungs, ectl_ladder ladder) {
    rungs->ladder = ladder;
    rungs->known = (ectl_range){0, 0};
}

/* Levels `bottom` to `top`. */
ECTL_INLINE const float *ectl_rungs_from(ectl_rungs *rungs, size_t bottom, size_t top) {
    ectl_range *known = &rungs->known;
    if (known->begin == known->end)
        *known = (ectl_range){bottom, bottom};
    for (; known->begin > bottom; known->begin--)
        rungs->at[known->begin - 1] = ectl_rung(rungs->ladder, known->begin - 1);
    for (; known->end <= top; known->end++)
        rungs->at[known->end] = ectl_rung(rungs->ladder, known->end);
    return rungs->at + bottom;
}

#endif

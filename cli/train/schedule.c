#include "train/schedule.h"

#include <math.h>

static const char *const names[SHAPES] = {"constant", "taper",        "cosine", "linear",
                                          "inverse",  "inverse-sqrt", "drop"};

static bool parse_marks(char *list, schedule *steps) {
    const bool drops = steps->shape == DROP;
    const size_t most =
        drops ? MOST_DROPS : steps->shape == INVERSE || steps->shape == INVERSE_SQRT;
    for (const char *word; (word = strsep(&list, ","));)
        if (steps->mark_count == most ||
            !parse_real(word, drops ? 0 : 1, drops ? 1 : 1e15, &steps->marks[steps->mark_count++]))
            return false;
    return most == 0 || steps->mark_count > 0;
}

bool parse_schedule(arena *memory, const char *text, schedule *steps, failure *why) {
    char *list = arena_format(memory, "%s", text);
    steps->text = text;
    steps->shape = (schedule_shape)place_among(strsep(&list, ":"), names, SHAPES);
    return (steps->shape < SHAPES && parse_marks(list, steps)) ||
           REFUSE(why,
                  "--schedule takes constant, taper, cosine, linear, inverse:ROUNDS, "
                  "inverse-sqrt:ROUNDS or drop:50%%,75%%; not '%s'",
                  text);
}

static double shape_at(const schedule *steps, uint64_t round) {
    const double left = (double)(steps->rounds - round) / (double)steps->rounds;
    double factor = 1;
    switch (steps->shape) {
    case TAPER:
        return left < 0.5 ? pow(sin(M_PI * left), 2) : 1;
    case COSINE:
        return pow(sin(M_PI_2 * left), 2);
    case LINEAR:
        return left;
    case INVERSE:
        return 1 / (1 + (double)round / steps->marks[0]);
    case INVERSE_SQRT:
        return 1 / sqrt(1 + (double)round / steps->marks[0]);
    default:
        for (size_t i = 0; i < steps->mark_count; i++)
            factor /= (double)round >= rint(steps->marks[i] * (double)steps->rounds) ? 10 : 1;
        return factor;
    }
}

double step_at(const schedule *steps, uint64_t round) {
    const double risen = round < steps->ramp ? (double)(round + 1) / (double)steps->ramp : 1;
    return steps->size * shape_at(steps, round) * risen;
}

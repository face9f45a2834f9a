#include "theory/constants.h"

#include <math.h>

ectl_constants ectl_unbiased_constants(double B) {
    const ectl_abc abc = {.B = B, .b = 1};
    return (ectl_constants){.abc = abc,
                            .poster = abc,
                            .unbiased = true,
                            .relative_error = B - 1,
                            .scale = 1 / B,
                            .delta = 1 / B};
}

ectl_constants ectl_contractive_constants(double B, double b, double delta) {
    const ectl_abc abc = {.B = B, .b = b};
    return (ectl_constants){
        .abc = abc, .poster = abc, .relative_error = 1 - delta, .scale = 1, .delta = delta};
}

ectl_constants ectl_absolute_constants(ectl_abc abc, double squared_error) {
    return (ectl_constants){.abc = abc, .poster = abc, .absolute_error = squared_error, .scale = 1};
}

void ectl_constants_complete(ectl_constants *constants, ectl_poster_row poster) {
    constants->definition = poster.definition;
    constants->poster_assumptions = poster.assumptions;
    constants->omega = constants->unbiased ? constants->relative_error : (double)NAN;

    const ectl_abc abc = constants->abc;
    unsigned met = constants->assumptions | ECTL_ASSUMPTION(9);
    if (abc.b > 0 && abc.A == 0 && abc.C == 0 && abc.c == 0) {
        met |= ECTL_ASSUMPTION(1) | ECTL_ASSUMPTION(2) | ECTL_ASSUMPTION(8);
        met |= constants->random ? 0 : ECTL_ASSUMPTION(5);
    }
    if (constants->relative_error < 1 && constants->absolute_error == 0)
        met |= ECTL_ASSUMPTION(3);
    if (met & ECTL_ASSUMPTION(3) || constants->unbiased)
        met |= ECTL_ASSUMPTION(4);
    if (constants->relative_error == 0)
        met |= ECTL_ASSUMPTION(7);
    if (met & (ECTL_ASSUMPTION(4) | ECTL_ASSUMPTION(7)))
        met |= ECTL_ASSUMPTION(6);
    constants->assumptions = met;
}

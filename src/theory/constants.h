/* The usual kinds of estimator, and what follows from an estimator's constants. */
#ifndef ECTL_THEORY_CONSTANTS_H
#define ECTL_THEORY_CONSTANTS_H

#include "econtrol.h"

/* An estimator's row of the poster's Tables 8 and 9. */
typedef struct {
    unsigned definition;
    const char *assumptions;
} ectl_poster_row;

/* Each of these fills in the constants, the errors, the scale and delta. The poster's are the same.
 */
ectl_constants ectl_unbiased_constants(double B);
ectl_constants ectl_contractive_constants(double B, double b, double delta);
ectl_constants ectl_absolute_constants(ectl_abc abc, double squared_error);

/* Adds the poster's row, omega, and to `assumptions` those that the other fields imply. */
void ectl_constants_complete(ectl_constants *constants, ectl_poster_row poster);

#endif

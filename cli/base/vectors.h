#ifndef CLI_BASE_VECTORS_H
#define CLI_BASE_VECTORS_H

#include <stddef.h>

/* target += factor * source */
void add_multiple(float *target, float factor, const float *source, size_t count);

void multiply(float *values, float factor, size_t count);

double dot_product(const float *a, const float *b, size_t count);
double squared_norm(const float *values, size_t count);

void sort_rising(double *values, size_t count);

/* The least that a client's round must do: read g, e and h, and write e and h. */
void streaming_pass(const float *g, float *e, float *h, size_t count);

#endif

/* Random numbers by seed, purpose, client and round, so that no draw depends on another's time. */
#ifndef CLI_BASE_RANDOM_H
#define CLI_BASE_RANDOM_H

#include "base/basics.h"

typedef enum {
    FOR_HOLDOUT,
    FOR_SPLIT,
    FOR_BATCHES,
    FOR_WEIGHTS,
    FOR_TARGETS,
    FOR_NOISE,
    FOR_MEASURING,
    FOR_ESTIMATING,
    FOR_PICKING,
    FOR_SAMPLING
} purpose;

typedef struct {
    uint64_t state;
} random_stream;

random_stream random_open(uint64_t seed, purpose use, uint64_t client, uint64_t round);
uint32_t random_below(random_stream *stream, uint32_t limit);
double random_uniform(random_stream *stream); /* above 0 and below 1 */
void random_normals(random_stream *stream, float *values, size_t count);
void random_shuffle(random_stream *stream, uint32_t *items, size_t count);

/* The logarithm of a Gamma variate, which for a small shape would itself underflow. */
double random_log_gamma(random_stream *stream, double shape);

#endif

/* One round of the client's rule, as a compressor sees it: a vector to be read tile by tile. */
#ifndef ECTL_METHOD_SWEEP_H
#define ECTL_METHOD_SWEEP_H

#include "wire/envelope.h"
#include "wire/reader.h"

/* The last m, which has yet to be taken in: e -= m and h += beta m, where those are not NULL. */
typedef struct {
    ectl_payload payload;
    float *e;
    float *h;
    float beta;
} ectl_pending;

typedef struct {
    ectl_machine machine;
    uint64_t dim;
    const ectl_input *gradient;
    bool screened;         /* g is known to be within its limit */
    bool stateless;        /* the client keeps no e, h or means */
    bool without_gradient; /* g counts as zero */
    unsigned filters;      /* the running means that g passes, with the weight eta */
    const float *means;    /* one after another */
    float *new_means;
    float eta;
    ectl_pending sent;
    float *e;     /* NULL if the rule runs without it, as is h */
    float *new_e; /* may be e, if the gradient has been screened */
    float *h;
    double scale;
    uint64_t seed;   /* for this step alone */
    unsigned alarms; /* the ECTL_..._TOO_LARGE flags */
} ectl_step;

/* A compressor may preview any entries, then advances over each exactly once, then may replay. */
typedef enum { ECTL_PREVIEW, ECTL_ADVANCE, ECTL_REPLAY } ectl_sweep_mode;

/* One thread's walk, which may turn back only if no message is pending. */
typedef struct {
    ectl_reader sent;
    ectl_step *step;
    ectl_sweep_mode mode;
    const ectl_input *array;
    uint64_t array_begin;
} ectl_sweep;

void ectl_sweep_open(ectl_sweep *sweep, ectl_step *step, ectl_sweep_mode mode);

/* Writes entries `begin` to `end - 1` of eta e + g - h to `v`, which need not be aligned. */
void ectl_sweep_read(ectl_sweep *sweep, uint64_t begin, uint64_t end, void *v);

/* The same for up to a tile, in `room` unless the gradient itself will do. */
const float *ectl_sweep_view(ectl_sweep *sweep, uint64_t begin, uint64_t end, float *room);

/* The gradient from `index` on, where the last read ended. */
ectl_upcoming ectl_sweep_upcoming(const ectl_sweep *sweep, uint64_t index);

/* Asks memory for a range that will be read soon, and is not next. */
void ectl_sweep_prefetch(const ectl_sweep *sweep, uint64_t begin, uint64_t end);

#endif

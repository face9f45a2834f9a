/* What a compressor provides. To add one, write its file and list it in table.c. */
#ifndef ECTL_COMPRESS_COMPRESSOR_H
#define ECTL_COMPRESS_COMPRESSOR_H

#include "compress/quantiser.h"
#include "method/shapes.h"
#include "method/sweep.h"
#include "theory/constants.h"

typedef struct ectl_family ectl_family;

/* How many entries to keep: `count`, or if that is 0, `billionths` of them, rounded up. */
typedef struct {
    uint64_t count;
    uint64_t billionths;
} ectl_amount;

/* What a SPEC can set, in the order in which it is spelled. */
typedef enum {
    ECTL_NOTHING,
    ECTL_AMOUNT,
    ECTL_SIZE,
    ECTL_VALUES,
    ECTL_BLOCK,
    ECTL_LEVELS,
    ECTL_BASE,
    ECTL_NORM,
    ECTL_PARAMETERS
} ectl_parameter;

/* A parsed SPEC. What it leaves out has its default. */
typedef struct {
    const ectl_family *family;
    ectl_amount amount;
    double size; /* a threshold, or steps per unit */
    ectl_value_format format;
    size_t block; /* 0: the whole vector */
    unsigned levels;
    double base;
    double norm;
    ectl_shapes shapes;        /* of the vector; the parser leaves them empty */
    char text[ECTL_SPEC_SIZE]; /* one spelling for each meaning */
} ectl_spec;

struct ectl_family {
    ectl_item item;
    ectl_parameter value; /* the one after the colon */
    unsigned options;     /* bit p is set if parameter p may follow as key=value */
    ectl_poster_row poster;
    bool random;
    bool bears_delta;   /* as eta or beta; the others get a share of it */
    double tried_delta; /* for eta or beta, where the worst case is 0 and 1 would not do */
    bool needs_shapes;  /* so slices are runs of whole rows */

    /* The worst case over all vectors. theory/constants.h says what to fill in. */
    ectl_constants (*constants)(const ectl_spec *spec, uint64_t dim);
    ectl_payload (*largest_payload)(const ectl_spec *spec, uint64_t dim);

    /* Only for one that rounds every entry; tiling.h has its `encode`. */
    ectl_quantiser (*quantiser)(const ectl_spec *spec, uint64_t dim);

    /* Optional working memory. Returns NULL when there is too little. */
    void *(*create)(const ectl_spec *spec, uint64_t dim, unsigned threads);
    void (*destroy)(void *workspace);

    /*
     * Advances the step and writes the payload of `step->scale` times C(v). If that raises alarms,
     * the result is not used.
     */
    ectl_payload (*encode)(const ectl_spec *spec, void *workspace, ectl_step *step,
                           uint8_t *target);
};

extern const ectl_family ectl_none, ectl_topk, ectl_randk, ectl_randk_biased, ectl_adaptive,
    ectl_round_unbiased, ectl_round_biased, ectl_natural, ectl_dither_exp, ectl_dither_natural,
    ectl_topk_dither, ectl_threshold, ectl_round_int, ectl_dither_biased, ectl_sign, ectl_lowrank;

const ectl_family *ectl_family_at(size_t index);

ectl_status ectl_spec_parse(const char *text, uint64_t dim, ectl_spec *spec, ectl_error *error);

/* With every field filled in. */
ectl_constants ectl_constants_of(const ectl_spec *spec, uint64_t dim);

/* At most `length`. */
uint64_t ectl_amount_of(ectl_amount amount, uint64_t length);

/* How many to keep of a block of `length` entries, which is short if it is the last. */
size_t ectl_keep_in_block(ectl_amount amount, size_t block, size_t length);

size_t ectl_keep_in_all(const ectl_spec *spec, uint64_t dim);

#endif

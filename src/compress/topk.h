/* The two ways in which Top-K selects. Neither keeps a zero or a subnormal number. */
#ifndef ECTL_COMPRESS_TOPK_H
#define ECTL_COMPRESS_TOPK_H

#include "compress/compressor.h"
#include "compress/forecast.h"
#include "compress/shortlist.h"

typedef struct {
    ectl_spec spec;
    size_t keep;  /* in all */
    size_t block; /* 0 when the selection is over a whole vector longer than a span */
    ectl_shortlist list;
    ectl_forecast forecast;
    float *scratch;
} ectl_selector;

void *ectl_selector_create(const ectl_spec *spec, uint64_t dim, unsigned threads);
void ectl_selector_destroy(void *workspace);

/* Advances the step and fills the shortlist. Returns how many of its entries pass the cut. */
size_t ectl_select(ectl_selector *selector, ectl_step *step, ectl_cut *cut);

/* Both advance the step and fill the shortlist. The cut passes `keep` entries, or all of them. */
ectl_cut ectl_select_in_blocks(ectl_selector *selector, ectl_step *step);
ectl_cut ectl_select_in_whole(ectl_selector *selector, ectl_step *step);

/* Floats of `scratch` that one thread needs to select in blocks: 0 if the stack will do. */
size_t ectl_block_scratch(size_t span_length);

static const ectl_cut ECTL_KEEP_ALL = {ECTL_KEY_NEGLIGIBLE, 0};

#endif

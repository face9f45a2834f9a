/*
 * One slice of a vector. The vector is cut into stripes, which are dealt out to the slices in turn.
 * So each slice is a fair sample of the model, and selecting within it is close to selecting in
 * all. For a compressor that needs whole rows, a slice is a single run of them instead.
 */
#ifndef ECTL_METHOD_SLICING_H
#define ECTL_METHOD_SLICING_H

#include "method/shapes.h"

constexpr int ECTL_STRIPES_IN_SLICE = 16;

typedef struct {
    uint64_t whole_dim;
    uint32_t slices; /* 1: the slice is the whole, in one stripe */
    uint32_t slice;
    ectl_range run; /* if it is a single one; else empty */
    void *pieces;   /* of the caller's arrays */
    size_t capacity;
} ectl_slicing;

ectl_status ectl_slicing_resolve(ectl_slicing *slicing, const ectl_settings *settings,
                                 uint64_t whole_dim, bool by_rows, ectl_error *error);
size_t ectl_most_slices(const ectl_settings *settings, uint64_t whole_dim, bool by_rows);

/* They point into the settings. Stripes make one row together. */
ectl_shapes ectl_slice_shapes(const ectl_slicing *slicing, const ectl_settings *settings);

static inline size_t ectl_stripe_count(const ectl_slicing *slicing) {
    return slicing->run.end > 0 ? 1 : ECTL_STRIPES_IN_SLICE;
}

/* Where the slice's stripe of that number lies in the whole. */
ectl_range ectl_stripe(const ectl_slicing *slicing, size_t number);
uint64_t ectl_slice_dim(const ectl_slicing *slicing);

/* Room for lists of that many arrays. */
ectl_status ectl_slicing_reserve(ectl_slicing *slicing, size_t arrays, ectl_error *error);

/* Replace a list that has been checked by its pieces within the slice, until the next call. */
ectl_status ectl_slice_inputs(ectl_slicing *slicing, const ectl_input **arrays, size_t *count,
                              ectl_error *error);
ectl_status ectl_slice_outputs(ectl_slicing *slicing, const ectl_output **arrays, size_t *count,
                               ectl_error *error);

/* Likewise, but the pieces are then those of a vector that holds the slice alone. */
ectl_status ectl_slice_marks(ectl_slicing *slicing, const float *vector, const ectl_input **arrays,
                             size_t *count, ectl_error *error);

#endif

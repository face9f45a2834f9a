#include "method/slicing.h"

#include "base/memory.h"
#include "base/status.h"
#include "kernels/kernels.h"

static ectl_shapes shapes_in(const ectl_settings *settings, uint64_t whole_dim, ectl_range part) {
    return (ectl_shapes){settings->arrays, settings->array_count, whole_dim, part};
}

size_t ectl_most_slices(const ectl_settings *settings, uint64_t whole_dim, bool by_rows) {
    const ectl_shapes shapes = shapes_in(settings, whole_dim, (ectl_range){0, whole_dim});
    const uint64_t least = by_rows ? ectl_longest_uncut(&shapes) : ECTL_STRIPES_IN_SLICE;
    return ectl_max(ectl_min(ECTL_MAX_SLICES, whole_dim / least), 1);
}

ectl_status ectl_slicing_resolve(ectl_slicing *slicing, const ectl_settings *settings,
                                 uint64_t whole_dim, bool by_rows, ectl_error *error) {
    const uint32_t slices = settings->slices ? settings->slices : 1;
    *slicing = (ectl_slicing){.whole_dim = whole_dim, .slices = slices, .slice = settings->slice};
    const size_t most = ectl_most_slices(settings, whole_dim, by_rows);
    if (slices > most)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "this vector can have at most %zu slices: up to %d, of at least %s each",
                         most, ECTL_MAX_SLICES, by_rows ? "a row of panels" : "16 entries");
    if (settings->slice >= slices)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "there is no slice %u among %u", settings->slice,
                         slices);
    const ectl_shapes shapes = shapes_in(settings, whole_dim, (ectl_range){0, whole_dim});
    if (by_rows || slices == 1)
        slicing->run =
            (ectl_range){ectl_clean_cut(&shapes, whole_dim * settings->slice / slices),
                         ectl_clean_cut(&shapes, whole_dim * (settings->slice + 1) / slices)};
    return ECTL_OK;
}

ectl_shapes ectl_slice_shapes(const ectl_slicing *slicing, const ectl_settings *settings) {
    const uint64_t dim = ectl_slice_dim(slicing);
    return slicing->run.end > 0 ? shapes_in(settings, slicing->whole_dim, slicing->run)
                                : (ectl_shapes){.whole_dim = dim, .part = {0, dim}};
}

ectl_range ectl_stripe(const ectl_slicing *slicing, size_t number) {
    if (slicing->run.end > 0)
        return slicing->run;
    const size_t stripes = (size_t)ECTL_STRIPES_IN_SLICE * slicing->slices;
    const size_t place = number * slicing->slices + slicing->slice;
    return (ectl_range){slicing->whole_dim * place / stripes,
                        slicing->whole_dim * (place + 1) / stripes};
}

uint64_t ectl_slice_dim(const ectl_slicing *slicing) {
    uint64_t dim = 0;
    for (size_t i = 0; i < ectl_stripe_count(slicing); i++)
        dim += ectl_stripe(slicing, i).end - ectl_stripe(slicing, i).begin;
    return dim;
}

ectl_status ectl_slicing_reserve(ectl_slicing *slicing, size_t arrays, ectl_error *error) {
    static_assert(sizeof(ectl_input) >= sizeof(ectl_output), "the room serves both");
    const size_t capacity = arrays + ECTL_STRIPES_IN_SLICE;
    if (capacity <= slicing->capacity)
        return ECTL_OK;
    void *pieces = ectl_allocate(capacity, sizeof(ectl_input));
    if (!pieces)
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for the list of arrays");
    ectl_release(slicing->pieces);
    slicing->pieces = pieces;
    slicing->capacity = capacity;
    return ECTL_OK;
}

/* The same for either kind of array. A frozen one may have no data. */
#define DEFINE_SLICING(name, type)                                                                 \
    static ectl_status name(ectl_slicing *slicing, const type **arrays, size_t *count,             \
                            ectl_error *error) {                                                   \
        ECTL_TRY(ectl_slicing_reserve(slicing, *count, error));                                    \
        const type *array = *arrays;                                                               \
        uint64_t begin = 0;                                                                        \
        *count = 0;                                                                                \
        for (size_t i = 0; i < ectl_stripe_count(slicing); i++) {                                  \
            for (ectl_range left = ectl_stripe(slicing, i); left.begin < left.end;) {              \
                while (left.begin >= begin + array->length)                                        \
                    begin += array++->length;                                                      \
                type piece = *array;                                                               \
                piece.data = array->data ? (char *)array->data + (left.begin - begin) *            \
                                                                     ectl_dtype_size(array->dtype) \
                                         : nullptr;                                                \
                piece.length = ectl_min(left.end, begin + array->length) - left.begin;             \
                left.begin += piece.length;                                                        \
                ((type *)slicing->pieces)[(*count)++] = piece;                                     \
            }                                                                                      \
        }                                                                                          \
        *arrays = slicing->pieces;                                                                 \
        return ECTL_OK;                                                                            \
    }

DEFINE_SLICING(cut_inputs, ectl_input)
DEFINE_SLICING(cut_outputs, ectl_output)

ectl_status ectl_slice_inputs(ectl_slicing *slicing, const ectl_input **arrays, size_t *count,
                              ectl_error *error) {
    return slicing->slices > 1 ? cut_inputs(slicing, arrays, count, error) : ECTL_OK;
}

ectl_status ectl_slice_outputs(ectl_slicing *slicing, const ectl_output **arrays, size_t *count,
                               ectl_error *error) {
    return slicing->slices > 1 ? cut_outputs(slicing, arrays, count, error) : ECTL_OK;
}

ectl_status ectl_slice_marks(ectl_slicing *slicing, const float *vector, const ectl_input **arrays,
                             size_t *count, ectl_error *error) {
    ECTL_TRY(cut_inputs(slicing, arrays, count, error));
    ectl_input *pieces = slicing->pieces;
    for (size_t i = 0; i < *count; vector += pieces[i++].length)
        pieces[i] = (ectl_input){vector, pieces[i].length, ECTL_FP32, pieces[i].frozen};
    return ECTL_OK;
}

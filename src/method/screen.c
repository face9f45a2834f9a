#include "method/screen.h"

#include "base/status.h"

constexpr int CHUNK = 1 << 16;

typedef struct {
    const ectl_setup *setup;
    const ectl_input *gradient;
    size_t array_count;
    _Atomic bool unfit;
} screening;

static ectl_key peak_in(const ectl_setup *setup, const ectl_input *array, size_t begin,
                        size_t end) {
    const char *data = (const char *)array->data + begin * ectl_dtype_size(array->dtype);
    return setup->machine.backend->peak(&setup->machine, data, array->dtype, end - begin);
}

/* Goes backwards, so that the pass that follows finds its beginning still in cache. */
static void screen_share(void *context, ectl_part part) {
    screening *job = context;
    ectl_range share = ectl_share(part, job->setup->dim, ECTL_TILE);
    uint64_t array_begin = job->setup->dim;
    for (size_t i = job->array_count; i-- > 0;) {
        const ectl_input *array = &job->gradient[i];
        array_begin -= array->length;
        uint64_t begin = ectl_max(share.begin, array_begin);
        uint64_t end = ectl_min(share.end, array_begin + array->length);
        while (!array->frozen && begin < end) {
            uint64_t from = end - ectl_min(end - begin, CHUNK);
            if (peak_in(job->setup, array, from - array_begin, end - array_begin) >=
                ECTL_KEY_GRADIENT_LIMIT)
                job->unfit = true;
            end = from;
        }
    }
}

bool ectl_is_fit(const ectl_setup *setup, const ectl_input *gradient, size_t array_count) {
    screening job = {setup, gradient, array_count, false};
    ectl_team_run(setup->machine.team, screen_share, &job);
    return !job.unfit;
}

static bool holds_unfit(const ectl_setup *setup, const ectl_input *array, size_t begin,
                        size_t end) {
    return begin < end && peak_in(setup, array, begin, end) >= ECTL_KEY_GRADIENT_LIMIT;
}

static size_t first_unfit(const ectl_setup *setup, const ectl_input *array) {
    ectl_range range = {0, array->length};
    while (range.end - range.begin > 1) {
        const size_t middle = (range.begin + range.end) / 2;
        range = holds_unfit(setup, array, range.begin, middle) ? (ectl_range){range.begin, middle}
                                                               : (ectl_range){middle, range.end};
    }
    return range.begin;
}

static ectl_status report(const ectl_setup *setup, const ectl_layout *layout,
                          const ectl_input *array, size_t number, ectl_error *error) {
    const size_t entry = first_unfit(setup, array);
    ectl_key key = peak_in(setup, array, entry, entry + 1);
    if (key >= ECTL_KEY_INFINITY)
        ectl_explain(error, "the gradient holds %s", key > ECTL_KEY_INFINITY ? "NaN" : "infinity");
    else
        ectl_explain(error, "the gradient holds a magnitude of %g, past the limit of %g,",
                     (double)ectl_magnitude_of(key), (double)ECTL_MAX_GRADIENT);
    ectl_explain_more(error, " at entry %zu of ", entry);
    ectl_layout_name(layout, number, error);
    return key >= ECTL_KEY_INFINITY ? ECTL_NOT_FINITE : ECTL_OVERFLOW;
}

ectl_status ectl_explain_unfit(const ectl_setup *setup, const ectl_input *gradient,
                               size_t array_count, ectl_error *error) {
    const ectl_layout layout = ectl_layout_for(&setup->layout, gradient, array_count);
    for (size_t i = 0; i < array_count; i++)
        if (!gradient[i].frozen && holds_unfit(setup, &gradient[i], 0, gradient[i].length))
            return report(setup, &layout, &gradient[i], i, error);
    ECTL_TRY(ectl_device_status(setup, error));
    return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "the gradient changed while it was being read");
}

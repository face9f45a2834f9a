/* The hard threshold: Definition 14. */
#include "base/memory.h"
#include "compress/compressor.h"
#include "compress/shortlist.h"

static ectl_constants constants(const ectl_spec *spec, uint64_t dim) {
    const double error = spec->size * spec->size * (double)dim;
    return ectl_absolute_constants((ectl_abc){.B = 1, .b = 1, .c = error}, error);
}

static ectl_payload largest_payload(const ectl_spec *, uint64_t dim) {
    return ectl_sparse_payload(dim, dim, ECTL_VALUES_FP32);
}

static void destroy(void *list) {
    ectl_shortlist_release(list);
    ectl_release(list);
}

/* Every entry may pass, but pages that the list never reaches take no memory. */
static void *create(const ectl_spec *, uint64_t dim, unsigned threads) {
    ectl_shortlist *list = ectl_allocate(1, sizeof *list);
    if (!list || ectl_shortlist_allocate(list, dim, ECTL_SPAN, dim, threads))
        return list;
    destroy(list);
    return nullptr;
}

static ectl_payload encode(const ectl_spec *spec, void *list, ectl_step *step, uint8_t *target) {
    const ectl_cut cut = {ectl_key_of((float)spec->size) - 1, 0};
    const size_t count = ectl_shortlist_fill(list, step, ECTL_ADVANCE, cut);
    return ectl_shortlist_pack(
        list, step, cut, ectl_sparse_payload(step->dim, count, ECTL_VALUES_FP32), nullptr, target);
}

const ectl_family ectl_threshold = {
    .item = {"threshold", "threshold:0.01", "the entries of that magnitude or more"},
    .value = ECTL_SIZE,
    .poster = {14, "nyyynyyyy"},
    .constants = constants,
    .largest_payload = largest_payload,
    .create = create,
    .destroy = destroy,
    .encode = encode,
};

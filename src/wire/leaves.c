#include "wire/leaves.h"

static const uint8_t *counts_of(const ectl_payload *payload) {
    return payload->data + payload->directory_at;
}

bool ectl_leaves_are_sound(const ectl_payload *payload) {
    const uint8_t *counts = counts_of(payload);
    const size_t leaves = ectl_leaf_count(payload);
    size_t total = 0;
    uint8_t fullest = 0;
    for (size_t leaf = 0; leaf < leaves; leaf++) {
        total += counts[leaf];
        fullest = counts[leaf] > fullest ? counts[leaf] : fullest;
    }
    ectl_range last = ectl_leaf_range(payload, leaves - 1);
    return total == payload->count && counts[leaves - 1] <= last.end - last.begin &&
           fullest <= ectl_min(ECTL_BATCH, (size_t)1 << payload->low_bits);
}

void ectl_leaves_skip(const ectl_payload *payload, ectl_cursor *cursor, uint64_t index) {
    const uint8_t *counts = counts_of(payload);
    while (cursor->place < index >> payload->low_bits &&
           cursor->entry + counts[cursor->place] < payload->count)
        cursor->entry += counts[cursor->place++];
}

/* Draws this leaf with the rest of its group, but a shorter last leaf alone. */
static void draw_from(const ectl_kernels *kernels, const ectl_payload *payload, size_t leaf,
                      ectl_subsets *subsets) {
    const size_t group = leaf / ECTL_LEAVES_AT_ONCE;
    const size_t whole_leaves = payload->dim >> payload->low_bits;
    const size_t end =
        ectl_min((group + 1) * ECTL_LEAVES_AT_ONCE, ectl_max(whole_leaves, leaf + 1));
    int32_t counts[ECTL_LEAVES_AT_ONCE] = {};
    for (size_t each = leaf; each < end; each++)
        counts[each % ECTL_LEAVES_AT_ONCE] = counts_of(payload)[each];
    const ectl_range range = ectl_leaf_range(payload, leaf);
    kernels->draw_subsets((ectl_stream){payload->seed, group + 1},
                          (uint32_t)(range.end - range.begin), counts, subsets);
    subsets->leaves = (ectl_range){leaf, end};
}

void ectl_leaves_next(const ectl_kernels *kernels, const ectl_payload *payload, ectl_cursor *cursor,
                      ectl_subsets *subsets, ectl_batch *batch) {
    const uint8_t *counts = counts_of(payload);
    const size_t left = payload->count - cursor->entry;
    size_t leaf = cursor->place;
    size_t listed = 0;
    for (; listed < left && listed + counts[leaf] <= ECTL_BATCH; leaf++) {
        if (leaf >= subsets->leaves.end)
            draw_from(kernels, payload, leaf, subsets);
        const uint64_t begin = leaf << payload->low_bits;
        const size_t lane = leaf % ECTL_LEAVES_AT_ONCE;
        for (size_t j = 0, count = counts[leaf]; j < count; j++)
            batch->index[listed++] = begin + j + (uint64_t)subsets->free_before[j][lane];
    }
    batch->index[listed] = UINT64_MAX;
    batch->first = cursor->entry;
    batch->count = listed;
    *cursor = (ectl_cursor){cursor->entry + listed, leaf};
}

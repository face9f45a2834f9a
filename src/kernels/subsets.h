/* Random subsets of the leaves of a seeded payload. */
#include "kernels/peak.h"
#include "kernels/random.h"

/* The top word of the product of a 64-bit number and the limit. */
INLINE vi below(const uint32_t *low_words, uint32_t limit) {
    vu carried;
    vu top;
    vu_multiply_wide((vu)vi_load(low_words, LANES), limit, &carried);
    vu middle = vu_multiply_wide((vu)vi_load(low_words + COUNTERS_PER_BLOCK, LANES), limit, &top);
    return (vi)top - (middle + carried < middle);
}

/* A pick passes over that many free places. The entries after it then have one fewer before them.
 */
INLINE void insert_pick(vi pick, size_t taken, int32_t *free_before) {
    vi later = vi_all(INT32_MAX);
    for (size_t j = taken; j > 0; j--) {
        vi earlier = vi_load(free_before + (j - 1) * ECTL_LEAVES_AT_ONCE, LANES);
        vi_store(free_before + j * ECTL_LEAVES_AT_ONCE, vi_max(vi_min(later, pick), earlier - 1),
                 LANES);
        later = earlier;
    }
    vi_store(free_before, vi_min(later, pick), LANES);
}

/*
 * Each lane draws its leaf's entries without replacement, and keeps them in order. Leaves whose
 * count is 0 get nothing of use.
 */
static void draw_subsets(ectl_stream stream, uint32_t length, const int32_t *counts,
                         ectl_subsets *subsets) {
    static_assert((int)ECTL_LEAVES_AT_ONCE == COUNTERS_PER_BLOCK, "a leaf has its own counters");
    constexpr int BLOCKS = 4;
    constexpr int PICKS = 2 * BLOCKS;
    alignas(64) uint32_t numbers[BLOCKS * ECTL_DRAWN];
    const size_t most = (size_t)peak(counts, ECTL_FP32, ECTL_LEAVES_AT_ONCE);
    for (size_t taken = 0; taken < most; taken++) {
        if (taken % PICKS == 0)
            draw(stream, taken / 2, ectl_min(BLOCKS, ectl_ceil_div(most - taken, 2)), numbers);
        const uint32_t *words =
            numbers + taken % PICKS / 2 * ECTL_DRAWN + taken % 2 * 2 * COUNTERS_PER_BLOCK;
        for (size_t lane = 0; lane < ECTL_LEAVES_AT_ONCE; lane += LANES) {
            vi left = vi_load(counts + lane, LANES) - (int32_t)(taken + 1);
            if (vi_greater(left, vi_all(-1)))
                insert_pick(below(words + lane, length - (uint32_t)taken) |
                                (vi)((vu)(left >> 31) >> 1),
                            taken, subsets->free_before[0] + lane);
        }
    }
}

/* Random numbers by their place, from Philox4x32-7 (Salmon, Moraes, Dror and Shaw, 2011). */
#ifndef ECTL_KERNELS_RANDOM_H
#define ECTL_KERNELS_RANDOM_H

#include "kernels/dense.h"

enum { PHILOX_ROUNDS = 7, COUNTERS_PER_BLOCK = 16 };

typedef struct {
    vu word[4];
} philox_state;

INLINE philox_state philox_round(philox_state x, uint64_t key, uint32_t round) {
    vu high_0;
    vu high_2;
    vu low_0 = vu_multiply_wide(x.word[0], 0xd2511f53U, &high_0);
    vu low_2 = vu_multiply_wide(x.word[2], 0xcd9e8d57U, &high_2);
    uint32_t key_0 = (uint32_t)key + round * 0x9e3779b9U;
    uint32_t key_1 = (uint32_t)(key >> 32) + round * 0xbb67ae85U;
    return (philox_state){{high_2 ^ x.word[1] ^ key_0, low_2, high_0 ^ x.word[3] ^ key_1, low_0}};
}

/*
 * A block is word 0 of 16 counters, then word 1, 2 and 3, and then those 64 with their halves
 * swapped. Each number is exactly uniform, and the top 16 bits of all are independent: as good for
 * rounding as twice the work.
 */
static void draw(ectl_stream stream, uint64_t first_block, size_t blocks, uint32_t *numbers) {
    for (size_t i = 0; i < blocks * COUNTERS_PER_BLOCK; i += LANES) {
        const uint64_t counter = first_block * COUNTERS_PER_BLOCK + i;
        philox_state x = {{(vu)vi_lane_numbers() + (uint32_t)counter,
                           (vu){0} + (uint32_t)(counter >> 32), (vu){0} + (uint32_t)stream.branch,
                           (vu){0} + (uint32_t)(stream.branch >> 32)}};
#pragma GCC unroll 7
        for (uint32_t round = 0; round < PHILOX_ROUNDS; round++)
            x = philox_round(x, stream.key, round);
        uint32_t *block = numbers + i / COUNTERS_PER_BLOCK * ECTL_DRAWN + i % COUNTERS_PER_BLOCK;
        for (size_t word = 0; word < 4; word++, block += COUNTERS_PER_BLOCK) {
            vi_store(block, (vi)x.word[word], LANES);
            vi_store(block + ECTL_DRAWN / 2, (vi)(x.word[word] << 16 | x.word[word] >> 16), LANES);
        }
    }
}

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
    _Static_assert((int)ECTL_LEAVES_AT_ONCE == COUNTERS_PER_BLOCK, "a leaf has its own counters");
    enum { BLOCKS = 4, PICKS = 2 * BLOCKS };
    _Alignas(64) uint32_t numbers[BLOCKS * ECTL_DRAWN];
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

#endif

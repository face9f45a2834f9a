/* Random numbers by their place, from Philox4x32-7 (Salmon, Moraes, Dror and Shaw, 2011). */
#ifndef ECTL_KERNELS_RANDOM_H
#define ECTL_KERNELS_RANDOM_H

#include "kernels/kernels.h"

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
ROUTINE void draw(ectl_stream stream, uint64_t first_block, size_t blocks, uint32_t *numbers) {
    for (size_t i = 0; i < blocks * COUNTERS_PER_BLOCK; i += LANES) {
        const uint64_t counter = first_block * COUNTERS_PER_BLOCK + i;
        philox_state x = {{(vu)vi_lane_numbers() + (uint32_t)counter,
                           vu_all((uint32_t)(counter >> 32)), vu_all((uint32_t)stream.branch),
                           vu_all((uint32_t)(stream.branch >> 32))}};
        UNROLL(7)
        for (uint32_t round = 0; round < PHILOX_ROUNDS; round++)
            x = philox_round(x, stream.key, round);
        uint32_t *block = numbers + i / COUNTERS_PER_BLOCK * ECTL_DRAWN + i % COUNTERS_PER_BLOCK;
        for (size_t word = 0; word < 4; word++, block += COUNTERS_PER_BLOCK) {
            vi_store(block, (vi)x.word[word], LANES);
            vi_store(block + ECTL_DRAWN / 2, (vi)(x.word[word] << 16 | x.word[word] >> 16), LANES);
        }
    }
}

#endif

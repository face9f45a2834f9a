/* Random numbers by their place, from Philox4x32-7 (Salmon, Moraes, Dror and Shaw, 2011). */
#ifndef ECTL_KERNELS_RANDOM_H
#define ECTL_KERNELS_RANDOM_H

#include "kernels/kernels.h"

constexpr int PHILOX_ROUNDS = 7;
constexpr int COUNTERS_PER_BLOCK = 16;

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
    constexpr int AT_ONCE = LANES < COUNTERS_PER_BLOCK ? 2 : 1; /* one hides the other's delays */
    for (size_t i = 0; i < blocks * COUNTERS_PER_BLOCK; i += (size_t)AT_ONCE * LANES) {
        const uint64_t counter = first_block * COUNTERS_PER_BLOCK + i;
        philox_state x[AT_ONCE];
        for (uint32_t j = 0; j < AT_ONCE; j++) {
            x[j].word[0] = (vu)vi_lane_numbers() + ((uint32_t)counter + j * LANES);
            x[j].word[1] = vu_all((uint32_t)(counter >> 32));
            x[j].word[2] = vu_all((uint32_t)stream.branch);
            x[j].word[3] = vu_all((uint32_t)(stream.branch >> 32));
        }
        UNROLL(7)
        for (uint32_t round = 0; round < PHILOX_ROUNDS; round++)
            for (size_t j = 0; j < AT_ONCE; j++)
                x[j] = philox_round(x[j], stream.key, round);
        uint32_t *block = numbers + i / COUNTERS_PER_BLOCK * ECTL_DRAWN + i % COUNTERS_PER_BLOCK;
        for (size_t word = 0; word < 4; word++, block += COUNTERS_PER_BLOCK) {
            for (size_t j = 0; j < AT_ONCE; j++) {
                const vu bits = x[j].word[word];
                vi_store(block + j * LANES, (vi)bits, LANES);
                vi_store(block + j * LANES + ECTL_DRAWN / 2, (vi)(bits << 16 | bits >> 16), LANES);
            }
        }
    }
}

#endif

/* What the CPUs share: a vector is a register, so one thread reaches all its lanes. */

#include "base/past_cache.h"

typedef uint16_t __attribute__((aligned(1), may_alias)) loose_u16;

#ifndef HAS_MASK_REGISTERS
INLINE vi vi_load_part(const void *source, size_t size) {
    vi x = {};
    memcpy(&x, source, size);
    return x;
}

INLINE void vi_store_part(void *target, vi x, size_t size) {
    memcpy(target, &x, size);
}
#endif

/* Loads and stores take the number of lanes, so that a loop's body and its tail are one code. */
INLINE vi vi_load(const void *source, size_t lanes) {
    if (lanes < LANES)
        return vi_load_part(source, 4 * lanes);
    vi x;
    memcpy(&x, source, sizeof x);
    return x;
}

INLINE void vi_store(void *target, vi x, size_t lanes) {
    if (lanes < LANES)
        vi_store_part(target, x, 4 * lanes);
    else
        memcpy(target, &x, sizeof x);
}

/* For a target that suits it. */
INLINE void vi_store_past_cache(void *target, vi x) {
    ectl_copy_past_cache(target, &x, sizeof x);
}

INLINE vi vi_load_narrow(const void *source, size_t lanes) {
    if (lanes == LANES)
        return vi_load_16(source);
    vi packed = vi_load_part(source, 2 * lanes);
    return vi_load_16(&packed);
}

INLINE void vi_store_narrow(void *target, vi x, size_t lanes) {
    if (lanes == LANES) {
        vi_store_16(target, x);
        return;
    }
    vi packed = {};
    vi_store_16(&packed, x);
    vi_store_part(target, packed, 2 * lanes);
}

/* Sets with four lanes have no quick instruction for it. */
INLINE size_t lanes_in(lanemask mask) {
    return LANES == 4 ? UINT64_C(0x4332322132212110) >> 4 * mask & 15
                      : (size_t)__builtin_popcount(mask);
}

/* Stores the masked lanes end to end, and may spoil the rest of a vector's room. Counts them. */
INLINE size_t vi_store_chosen(int32_t *target, vi x, lanemask mask) {
    vi_store(target, vi_left_pack(x, mask), LANES);
    return lanes_in(mask);
}

/* Where lanes are threads, each waits here for the others' loads and stores. */
INLINE void lanes_meet() {
}

/*
 * A crew is the vectors that run one routine together, with the same scalars. They deal out its
 * loops, and meet before one reads what another has stored. On a CPU it is a single vector.
 */
constexpr int CREW = 1;

#define COMMON /* marks a variable of which the crew has one */

INLINE size_t place_in_crew() {
    return 0;
}

INLINE void crew_meets() {
}

/* The largest in each lane. */
INLINE vi crew_max(vi x) {
    return x;
}

/* For what one thread of a vector should do alone. */
INLINE bool is_first_lane() {
    return true;
}

/* Others in the crew may do so in the same place. */
INLINE void vi_or_into(void *target, vi x, size_t lanes) {
    vi_store(target, vi_load(target, lanes) | x, lanes);
}

INLINE uint64_t word_at(const uint8_t *place) {
    uint64_t word;
    memcpy(&word, place, sizeof word);
    return word;
}

INLINE uint32_t vu_sum(vu x) {
    uint32_t sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += x[lane];
    return sum;
}

/* The address may lie beyond the array. */
INLINE void prefetch(const void *array, size_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)array + offset)); /* NOLINT(*-no-int-to-ptr) */
}

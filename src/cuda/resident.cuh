/* A payload in a GPU's memory, and adding it to vectors there. */
#ifndef ECTL_CUDA_RESIDENT_CUH
#define ECTL_CUDA_RESIDENT_CUH

#include "cuda/gpu.cuh"

/* Its sections are spread out so that each is aligned, and it says where any entry lies. */
struct resident {
    ectl_payload payload;
    const uint64_t *indices;     /* sparse: all of them, or else */
    const uint32_t *ones_before; /* each 64 bits of the highs */
    const u64 *widths_before;    /* each tile */
    ectl_rungs *rungs;           /* all known */
};

enum : size_t { SECTIONS = 4, ALIGNMENT = 16, MOST_SPREADING = SECTIONS * ALIGNMENT };

ECTL_INLINE size_t aligned(size_t size) {
    return ectl_ceil_div(size, ALIGNMENT) * ALIGNMENT;
}

/* The directory, the values, the lows or the highs. */
ECTL_INLINE ectl_range section_of(const ectl_payload &payload, size_t number) {
    const bool sparse = payload.encoding == ECTL_SPARSE;
    const size_t bounds[] = {payload.directory_at, payload.values_at,
                             sparse ? payload.lows_at : payload.size,
                             sparse ? payload.highs_at : payload.size, payload.size};
    return {bounds[number], bounds[number + 1]};
}

ECTL_INLINE ectl_payload spread_out(const ectl_payload &wire, const uint8_t *data) {
    ectl_payload spread = wire;
    spread.data = data;
    spread.values_at = aligned(wire.values_at);
    spread.size = spread.values_at + wire.size - wire.values_at;
    if (wire.encoding == ECTL_SPARSE) {
        spread.lows_at = spread.values_at + aligned(wire.lows_at - wire.values_at);
        spread.highs_at = spread.lows_at + aligned(wire.highs_at - wire.lows_at);
        spread.size = spread.highs_at + wire.size - wire.highs_at;
    }
    return spread;
}

/* Once a round is refused, its kernels do nothing. Rounds are numbered from 1. */
struct gate {
    unsigned *refused;
    unsigned round;

    __device__ bool is_closed() const {
        return refused && *refused == round;
    }
};

/* vector += factor m. It starts at the range. */
struct destination {
    float *vector;
    float factor;
    bool flushes; /* even where m is sparse */
};

struct sink {
    ectl_range range;
    destination to[2];
    array_table arrays; /* of floats; if given, they stand for the first vector */
    gate unless_refused;
};

/* `largest` has the encoding of the payload, unless that is empty, and at least its entries. */
void pour(ectl_gpu *gpu, const resident *source, const ectl_payload &largest, sink into);

/* `values` start at the range. */
void pour_floats(ectl_gpu *gpu, const float *values, ectl_range range, sink into);

/* Of the copy that send_payload() makes at `target`, which starts with its `resident`. */
size_t resident_size(const ectl_payload &payload);
void send_payload(ectl_gpu *gpu, const ectl_payload &payload, uint8_t *target);

#endif

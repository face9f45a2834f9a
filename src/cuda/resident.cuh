/* A payload in a GPU's memory, and adding it to vectors there. */
#ifndef ECTL_CUDA_RESIDENT_CUH
#define ECTL_CUDA_RESIDENT_CUH

#include "cuda/gpu.cuh"

/* Its sections are spread out so that each is aligned, and it says where any entry lies. */
struct resident {
    ectl_payload payload;
    const uint64_t *indices;     /* sparse: all of them, or else */
    const uint32_t *ones_before; /* each 64 bits of the highs, and */
    const uint32_t *first_words; /* those in which each batch starts, with the last one after */
    const u64 *widths_before;    /* each tile */
    ectl_rungs *rungs;           /* all known */
    const ectl_panel_walk *matrices;
    size_t matrix_count;
};

constexpr size_t SECTIONS = 4;
constexpr size_t ALIGNMENT = 16;
constexpr size_t MOST_SPREADING = SECTIONS * ALIGNMENT;

ECTL_INLINE size_t aligned(size_t size) {
    return ectl_ceil_div(size, ALIGNMENT) * ALIGNMENT;
}

/* The directory, the values, the lows or the highs. A low-rank payload is all directory. */
ECTL_INLINE ectl_range section_of(const ectl_payload &payload, size_t number) {
    const bool sparse = payload.encoding == ECTL_SPARSE;
    const size_t bounds[] = {payload.directory_at,
                             payload.encoding == ECTL_LOW_RANK ? payload.size : payload.values_at,
                             sparse ? payload.lows_at : payload.size,
                             sparse ? payload.highs_at : payload.size, payload.size};
    return {bounds[number], bounds[number + 1]};
}

ECTL_INLINE ectl_payload spread_out(const ectl_payload &wire, const uint8_t *data) {
    ectl_payload spread = wire;
    spread.data = data;
    if (wire.encoding == ECTL_LOW_RANK)
        return spread;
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

    __host__ __device__ bool has(unsigned which) const {
        return to[which].vector || (which == 0 && arrays.arrays);
    }
};

/* NULL outside the range. */
INLINE float *place_of(ectl_range range, destination to, array_table arrays, uint64_t index) {
    if (index < range.begin || index >= range.end)
        return nullptr;
    if (to.vector)
        return to.vector + (index - range.begin);
    const array *holder = array_holding(arrays, index);
    return (float *)holder->data + (index - holder->begin);
}

/* `encoding` is the payload's, unless that is empty. If sparse, only those entries may reach the
 * range. */
void pour(ectl_gpu *gpu, const resident *source, ectl_encoding encoding, ectl_range entries,
          sink into);

/* `values` start at the range. */
void pour_floats(ectl_gpu *gpu, const float *values, ectl_range range, sink into);

/* Of the payload's copy on the GPU, which starts with its `resident`. A dense one has none. */
size_t resident_size(const ectl_payload &payload);

/* Their copies follow one another in `gpu->payloads`. */
void send_payloads(ectl_gpu *gpu, const ectl_addend *addends, size_t count);

#endif

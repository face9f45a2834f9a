/* The entries that Top-K may send, listed span by span, and which of them pass a cut. */
#ifndef ECTL_CUDA_SHORTLIST_CUH
#define ECTL_CUDA_SHORTLIST_CUH

#include "cuda/radix.cuh"
#include "cuda/sweep.cuh"

typedef digit<11> wide_digit;

/* How far a selection over the whole vector has come. With blocks it stays zeroed. */
struct selection {
    ectl_key floor;
    u64 listed;   /* counts on past the capacity */
    bool replays; /* the floor was wrong, so the vector stands in for the list */
    search found;
    u64 counts[wide_digit::VALUES];
};

struct alignas(8) listed_span {
    uint32_t begin;
    uint32_t count;
};

struct shortlist {
    size_t keep;
    size_t keep_in_block; /* 0: the selection is over the whole vector */
    size_t span_length;
    size_t span_count;
    size_t capacity;
    listed_span *spans;
    ectl_entries entries;
    selection *progress;

    size_t sample_size; /* 0 if the list has room for all */
    size_t sample_rank; /* of the floor */
    float *sample;

    u64 *tallies; /* of each span, and then of all before it */
    uint64_t *kept_indices;
    float *kept_values;
};

/* From the list or, if that has failed, from the vector. */
template <int N>
INLINE void load_candidates(const sweep &from, const shortlist &list, bool replays, stripe<N> own,
                            float (&v)[N]) {
    if (replays)
        read(from, ECTL_REPLAY, own, v);
    else
        load(list.entries.values, own, v);
}

/* A tally is one number, so that one scan serves: entries above a key, plus this for each at it. */
constexpr u64 TIE = u64{1} << 31;

INLINE u64 tally_of(float value, ectl_cut cut) {
    const ectl_key key = ectl_key_of(value);
    return key > cut.key ? 1 : key == cut.key && cut.ties > 0 ? TIE : 0;
}

INLINE size_t passing(u64 tally, ectl_cut cut) {
    return tally % TIE + ectl_min(tally / TIE, cut.ties);
}

/* A warp's next 32 values, in order. Returns whether this lane's passes, and then its `place`. */
INLINE bool pass(float value, ectl_cut cut, u64 *seen, size_t *place) {
    const u64 own = tally_of(value, cut);
    const unsigned above = __ballot_sync(WHOLE_WARP, own == 1);
    const unsigned tied = cut.ties > 0 ? __ballot_sync(WHOLE_WARP, own == TIE) : 0;
    const unsigned earlier = (1U << threadIdx.x % WARP) - 1;
    const u64 before =
        *seen + (unsigned)__popc(above & earlier) + (unsigned)__popc(tied & earlier) * TIE;
    *seen += (unsigned)__popc(above) + (unsigned)__popc(tied) * TIE;
    *place = passing(before, cut);
    return own == 1 || (own == TIE && before / TIE < cut.ties);
}

INLINE u64 tally_of_warp(const float (&v)[PER_THREAD], ectl_cut cut) {
    u64 own = 0;
    EACH (k, PER_THREAD)
        own += tally_of(v[k], cut);
    return warp_sum(own);
}

/* Lists what passes of a warp's tile, which lies at that offset in its span. */
INLINE void list_tile(const float (&v)[PER_THREAD], size_t offset, ectl_cut cut, u64 seen,
                      ectl_entries entries, size_t span_begin) {
    EACH (k, PER_THREAD) {
        size_t place;
        if (pass(v[k], cut, &seen, &place)) {
            entries.values[span_begin + place] = v[k];
            entries.offsets[span_begin + place] =
                (uint16_t)(offset + (size_t)k * WARP + threadIdx.x % WARP);
        }
    }
}

#endif

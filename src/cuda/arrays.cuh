/* A thread's entries of a vector, whether that is state or a list of the caller's arrays. */
#ifndef ECTL_CUDA_ARRAYS_CUH
#define ECTL_CUDA_ARRAYS_CUH

#include "cuda/core.cuh"

struct array {
    uint64_t begin;
    uint64_t end;
    char *data; /* NULL if it is frozen */
    ectl_dtype dtype;

    bool operator==(const array &other) const {
        return begin == other.begin && end == other.end && data == other.data &&
               dtype == other.dtype;
    }
};

struct array_table {
    const array *arrays;
    unsigned count;
};

/* Up to N entries, a warp apart. A thread asks for them all before it uses one. */
template <int N> struct stripe {
    uint64_t first;
    unsigned count;

    /* This thread's, of the N * WARP entries from `begin` that its warp has. */
    __device__ stripe(uint64_t begin, uint64_t end)
        : first(begin + threadIdx.x % WARP),
          count(first < end ? (unsigned)ectl_min(N, ectl_ceil_div(end - first, WARP)) : 0) {
    }

    __device__ uint64_t operator[](unsigned k) const {
        return first + (size_t)k * WARP;
    }
};

/* What is absent reads as 0. */
template <int N> INLINE void load(const float *vector, stripe<N> own, float (&x)[N]) {
    const unsigned count = vector ? own.count : 0;
    EACH (k, N)
        x[k] = k < count ? vector[own[k]] : 0;
}

template <int N> INLINE void store(float *vector, stripe<N> own, const float (&x)[N]) {
    const unsigned count = vector ? own.count : 0;
    EACH (k, N)
        if (k < count)
            vector[own[k]] = x[k];
}

INLINE const array *array_holding(array_table table, uint64_t index) {
    const array *first = table.arrays;
    for (unsigned count = table.count; count > 1; count -= count / 2)
        first += first[count / 2].begin <= index ? count / 2 : 0;
    return first;
}

INLINE float load_entry(ectl_dtype dtype, const void *data, size_t i) {
    return dtype == ECTL_FP32 ? ((const float *)data)[i]
                              : widened(dtype, ((const uint16_t *)data)[i])[0];
}

template <int N>
INLINE void load_typed(ectl_dtype dtype, const array &from, stripe<N> own, float (&x)[N]) {
    const char *data = from.data + (own.first - from.begin) * ectl_dtype_size(dtype);
    if (dtype == ECTL_FP32) {
        EACH (k, N)
            x[k] = k < own.count ? ((const float *)data)[(size_t)k * WARP] : 0;
        return;
    }
    int32_t bits[N];
    EACH (k, N)
        bits[k] = k < own.count ? ((const uint16_t *)data)[(size_t)k * WARP] : 0;
    EACH (k, N)
        x[k] = widened(dtype, bits[k])[0];
}

/* Bit k of the result is set if entry k exists and is not frozen. */
template <int N> INLINE unsigned load(array_table table, stripe<N> own, float (&x)[N]) {
    const array *from = array_holding(table, own.first);
    if (own.count > 0 && own[own.count - 1] < from->end && from->data) {
        BY_DTYPE(load_typed, from->dtype, *from, own, x);
        return own.count == N ? (1U << N) - 1 : (1U << own.count % N) - 1;
    }
    unsigned present = 0;
    EACH (k, N) {
        while (k < own.count && own[k] >= from->end)
            from++;
        const bool has = k < own.count && from->data;
        x[k] = has ? load_entry(from->dtype, from->data, own[k] - from->begin) : 0;
        present |= has ? 1U << k : 0;
    }
    return present;
}

/* NaN comes only from the array itself and then stays, since narrowing a GPU's NaN would lose it.
 */
template <int N> INLINE void store(array_table table, stripe<N> own, const float (&x)[N]) {
    const array *next = array_holding(table, own.first);
    array to = *next;
    EACH (k, N) {
        if (k >= own.count || ectl_key_of(x[k]) > ECTL_KEY_INFINITY)
            continue;
        while (own[k] >= to.end)
            to = *++next;
        if (to.dtype == ECTL_FP32)
            ((float *)to.data)[own[k] - to.begin] = x[k];
        else
            ((uint16_t *)to.data)[own[k] - to.begin] = (uint16_t)narrowed(to.dtype, x[k])[0];
    }
}

#endif

/* Low-rank payloads on a GPU. Each call takes the payloads as they are on the host too. */
#ifndef ECTL_CUDA_PANELS_CUH
#define ECTL_CUDA_PANELS_CUH

#include "cuda/outlet.cuh"
#include "cuda/resident.cuh"

/* Each entry of the directory has four numbers. */
static inline size_t most_matrices(const ectl_payload &payload) {
    return payload.values_at / 4;
}

/* The walk as it is at each matrix. Returns how many there are. */
size_t list_matrices(const ectl_payload &payload, ectl_panel_walk *matrices);

INLINE ectl_panel panel_numbered(const resident &source, size_t number) {
    const ectl_panel_walk *first = source.matrices;
    for (size_t count = source.matrix_count; count > 1; count -= count / 2)
        first += first[count / 2].numbers.begin <= number ? count / 2 : 0;
    return ectl_panel_of_matrix(first, number);
}

/* So that finding an entry's array is seldom a search. */
INLINE array_table arrays_near(array_table all, const ectl_panel &panel) {
    if (!all.arrays)
        return all;
    const array *first = array_holding(all, panel.first);
    const uint64_t last = panel.first + (panel.rows - 1) * panel.stride + panel.columns - 1;
    return {first, last < first->end ? 1 : (unsigned)(array_holding(all, last) - first) + 1};
}

/* For the levels of that many such payloads, whose data is not read. With less it takes turns. */
bool reserve_levels(ectl_gpu *gpu, const ectl_payload &payload, size_t count);

void pour_panels(ectl_gpu *gpu, const ectl_payload &payload, const resident *source, sink into);

/*
 * For payloads that have been sent and have one set of panels. Returns false, and does nothing, if
 * the levels of one panel from each do not fit.
 */
bool sum_panels(ectl_gpu *gpu, const ectl_sum *sum, outlet to);

#endif

/* Plain work on whole vectors. */
#include "cuda/vectors.cuh"

#include "cuda/scans.cuh"

constexpr int THREADS = 256;

float *allocate_vectors(const ectl_machine *machine, size_t vectors, uint64_t dim) {
    const visit here(machine->gpu);
    return (float *)allocate(machine->gpu, place::gpu, vectors * dim * sizeof(float));
}

void release_vectors(const ectl_machine *machine, float *vectors) {
    const visit here(machine->gpu);
    wait_for(machine->gpu);
    release(place::gpu, vectors);
}

void copy_vector(const ectl_machine *machine, void *target, const void *source, size_t count) {
    ectl_gpu *gpu = machine->gpu;
    const visit here(gpu);
    const bool arrives = is_on_gpu(gpu, target);
    if (arrives && !is_on_gpu(gpu, source)) {
        upload(gpu, target, source, count * sizeof(float));
        return;
    }
    note(gpu,
         cudaMemcpyAsync(target, source, count * sizeof(float), cudaMemcpyDefault, gpu->stream));
    if (!arrives)
        wait_for(gpu);
}

void clear_vector(const ectl_machine *machine, float *values, size_t count) {
    ectl_gpu *gpu = machine->gpu;
    const visit here(gpu);
    if (is_on_gpu(gpu, values))
        note(gpu, cudaMemsetAsync(values, 0, count * sizeof *values, gpu->stream));
    else if (!gpu->failure)
        memset(values, 0, count * sizeof *values);
}

static __global__ void scale(float *values, float factor, size_t count) {
    for (size_t i = thread_number(); i < count; i += thread_count())
        values[i] = vf_flush(factor * values[i])[0];
}

void scale_vector(ectl_gpu *gpu, float *values, float factor, size_t count) {
    const visit here(gpu);
    launch(gpu, scale, blocks_for(gpu, count, THREADS), THREADS, values, factor, count);
}

static __global__ void find_peak(const void *data, ectl_dtype dtype, size_t count, ectl_key *peak) {
    ectl_key largest = 0;
    for (size_t i = thread_number(); i < count; i += thread_count())
        largest = max(largest, ectl_key_of(load_entry(dtype, data, i)));
    largest = warp_max(largest);
    if (threadIdx.x % WARP == 0)
        atomicMax(peak, largest);
}

ectl_key peak_of_array(const ectl_machine *machine, const void *data, ectl_dtype dtype,
                       size_t count) {
    ectl_gpu *gpu = machine->gpu;
    const visit here(gpu);
    ectl_key peak = 0;
    upload(gpu, gpu->peak, &peak, sizeof peak);
    launch(gpu, find_peak, blocks_for(gpu, count, THREADS), THREADS, data, dtype, count, gpu->peak);
    copy_vector(machine, &peak, gpu->peak, 1);
    return peak;
}

/* A handle's part of a GPU: its stream, its first error, and the way that bytes take to get there.
 */
#ifndef ECTL_CUDA_GPU_CUH
#define ECTL_CUDA_GPU_CUH

#include "cuda/arrays.cuh"

enum class place { gpu, pinned };

/* Memory that is replaced by more when it is too small. */
struct buffer {
    uint8_t *data;
    size_t size;
};

struct ectl_gpu {
    int device;
    unsigned multiprocessors;
    size_t cache_size;
    cudaStream_t stream;
    cudaStream_t side;    /* carries a message home while the caller's goes on */
    cudaEvent_t handover; /* from one stream to the next */
    cudaError_t failure;
    const ectl_kernels *kernels;
    ectl_team *team;

    buffer ring; /* pinned: all that goes to the GPU passes through it */
    size_t ring_used;
    buffer table;  /* of the caller's arrays */
    buffer listed; /* the same on the host */
    size_t array_count;
    ectl_key *peak;

    /* For sums, which go window by window so that the window stays in the L2 cache. */
    size_t window_length;
    float *window;
    float *inflow; /* a piece of a dense payload */
    buffer payloads;
    buffer levels; /* of low-rank payloads */
};

/* While it lives, the calling thread works on this GPU. */
class visit {
  public:
    explicit visit(ectl_gpu *gpu);
    ~visit();

  private:
    int before;
    int device;
};

static inline void note(ectl_gpu *gpu, cudaError_t result) {
    gpu->failure = gpu->failure ? gpu->failure : result;
}

ectl_status status_of(const ectl_gpu *gpu, ectl_error *error);

template <class... Parameters, class... Arguments>
void launch_on(ectl_gpu *gpu, cudaStream_t stream, void (*kernel)(Parameters...), size_t blocks,
               unsigned threads, Arguments... arguments) {
    cudaLaunchConfig_t shape = {};
    shape.gridDim = (unsigned)blocks;
    shape.blockDim = threads;
    shape.stream = stream;
    if (blocks > 0 && !gpu->failure)
        note(gpu, cudaLaunchKernelEx(&shape, kernel, arguments...));
}

template <class Kernel, class... Arguments>
void launch(ectl_gpu *gpu, Kernel kernel, size_t blocks, unsigned threads, Arguments... arguments) {
    launch_on(gpu, gpu->stream, kernel, blocks, threads, arguments...);
}

/* What is queued on that stream from now on comes after what the handle's has so far. */
void hand_over(ectl_gpu *gpu, cudaStream_t next);

/* For a kernel whose blocks loop over their work. */
static inline size_t blocks_for(const ectl_gpu *gpu, size_t count, size_t per_block,
                                size_t per_multiprocessor = 8) {
    return ectl_min(ectl_ceil_div(count, per_block), gpu->multiprocessors * per_multiprocessor);
}

void wait_for(ectl_gpu *gpu);

/* NULL if there is too little. Memory on the GPU is zeroed. */
void *allocate(ectl_gpu *gpu, place where, size_t size);
void release(place where, void *block);
bool reserve(ectl_gpu *gpu, place where, buffer *room, size_t size);

bool is_pinned(const void *address);
bool is_on_gpu(const ectl_gpu *gpu, const void *address);

/* Room in the ring, to be filled and then sent. It waits for the GPU only when the ring is used up.
 */
uint8_t *stage(ectl_gpu *gpu, size_t size);
void send(ectl_gpu *gpu, void *target, const uint8_t *staged, size_t size);
void upload(ectl_gpu *gpu, void *target, const void *source, size_t size);

/* Checks the arrays, and makes them those of arrays_of(). */
ectl_status list_arrays(ectl_gpu *gpu, const ectl_input *arrays, size_t count, ectl_error *error);
ectl_status list_arrays(ectl_gpu *gpu, const ectl_output *arrays, size_t count, ectl_error *error);

static inline array_table arrays_of(const ectl_gpu *gpu) {
    return {(const array *)gpu->table.data, (unsigned)gpu->array_count};
}

ectl_status open_gpu(ectl_machine *machine, int device, size_t arrays, uint64_t dim,
                     ectl_error *error);
void close_gpu(ectl_gpu *gpu);
void use_stream(ectl_gpu *gpu, void *stream);

#endif

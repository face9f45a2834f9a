#include "cuda/gpu.cuh"

constexpr size_t USUAL_ARRAYS = 4096;
constexpr size_t RING_STEP = 16;
constexpr size_t LARGEST_UPLOAD = 4 << 20;

visit::visit(ectl_gpu *gpu) : before(gpu->device), device(gpu->device) {
    note(gpu, cudaGetDevice(&before));
    note(gpu, cudaSetDevice(device));
}

visit::~visit() {
    if (before != device)
        cudaSetDevice(before);
}

ectl_status status_of(const ectl_gpu *gpu, ectl_error *error) {
    return gpu->failure ? ECTL_FAIL(error, ECTL_DEVICE_FAILED, "cuda:%d failed: %s", gpu->device,
                                    cudaGetErrorString(gpu->failure))
                        : ECTL_OK;
}

void wait_for(ectl_gpu *gpu) {
    note(gpu, cudaStreamSynchronize(gpu->stream));
    gpu->ring_used = 0;
}

void *allocate(ectl_gpu *gpu, place where, size_t size) {
    void *block = nullptr;
    size = ectl_max(size, 1);
    if (where == place::gpu ? cudaMalloc(&block, size) : cudaMallocHost(&block, size))
        return nullptr;
    if (where == place::gpu)
        note(gpu, cudaMemsetAsync(block, 0, size, gpu->stream));
    return block;
}

void release(place where, void *block) {
    if (block)
        where == place::gpu ? cudaFree(block) : cudaFreeHost(block);
}

bool reserve(ectl_gpu *gpu, place where, buffer *room, size_t size) {
    if (size <= room->size)
        return true;
    size += room->data ? size / 4 : 0;
    void *larger = allocate(gpu, where, size);
    if (!larger)
        return false;
    wait_for(gpu);
    release(where, room->data);
    *room = {(uint8_t *)larger, size};
    return true;
}

bool is_pinned(const void *address) {
    cudaPointerAttributes found;
    return cudaPointerGetAttributes(&found, address) == cudaSuccess &&
           found.type == cudaMemoryTypeHost && found.devicePointer == address;
}

bool is_on_gpu(const ectl_gpu *gpu, const void *address) {
    cudaPointerAttributes found;
    return cudaPointerGetAttributes(&found, address) == cudaSuccess &&
           (found.type == cudaMemoryTypeManaged ||
            (found.type == cudaMemoryTypeDevice && found.device == gpu->device));
}

uint8_t *stage(ectl_gpu *gpu, size_t size) {
    if (gpu->ring_used + size > gpu->ring.size)
        wait_for(gpu);
    uint8_t *staged = gpu->ring.data + gpu->ring_used;
    gpu->ring_used += ectl_ceil_div(size, RING_STEP) * RING_STEP;
    return staged;
}

void send(ectl_gpu *gpu, void *target, const uint8_t *staged, size_t size) {
    if (size > 0)
        note(gpu, cudaMemcpyAsync(target, staged, size, cudaMemcpyHostToDevice, gpu->stream));
}

void upload(ectl_gpu *gpu, void *target, const void *source, size_t size) {
    for (size_t at = 0; at < size; at += LARGEST_UPLOAD) {
        const size_t piece = ectl_min(size - at, LARGEST_UPLOAD);
        uint8_t *staged = stage(gpu, piece);
        ectl_team_copy(gpu->team, staged, (const uint8_t *)source + at, piece);
        send(gpu, (uint8_t *)target + at, staged, piece);
    }
}

static bool reserve_table(ectl_gpu *gpu, size_t count) {
    const size_t size = count * sizeof(array);
    if (size > gpu->table.size || size > gpu->listed.size)
        gpu->array_count = 0;
    return reserve(gpu, place::gpu, &gpu->table, size) &&
           reserve(gpu, place::pinned, &gpu->listed, size);
}

static const void *data_of(const ectl_input &given) {
    return given.frozen ? nullptr : given.data;
}

static const void *data_of(const ectl_output &given) {
    return given.data;
}

/* Entries that lie as in one array with the last that was checked, such as its rows, are trusted.
 */
static bool is_usable(const ectl_gpu *gpu, const array &entry, uintptr_t *checked_origin) {
    const size_t item_size = ectl_dtype_size(entry.dtype);
    const uintptr_t origin = (uintptr_t)entry.data - entry.begin * item_size;
    const bool usable =
        origin % item_size == 0 && (origin == *checked_origin || is_on_gpu(gpu, entry.data));
    *checked_origin = origin;
    return usable;
}

/* Steps usually bring the same arrays, which are then neither checked nor sent again. */
template <class Given>
static ectl_status list(ectl_gpu *gpu, const Given *given, size_t count, ectl_error *error) {
    if (!reserve_table(gpu, count))
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for the list of arrays");
    array *listed = (array *)gpu->listed.data;
    const size_t known = gpu->array_count;
    gpu->array_count = 0;
    size_t used = 0;
    bool changed = false;
    uintptr_t checked_origin = 0;
    for (uint64_t i = 0, begin = 0; i < count; begin += given[i++].length) {
        if (given[i].length == 0)
            continue;
        const array entry = {begin, begin + given[i].length, (char *)data_of(given[i]),
                             given[i].dtype};
        if (used >= known || !(entry == listed[used])) {
            if (entry.data && !is_usable(gpu, entry, &checked_origin))
                return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                                 "array %zu must be on cuda:%d, and aligned to its type", i,
                                 gpu->device);
            listed[used] = entry;
            changed = true;
        }
        used++;
    }
    if (changed)
        upload(gpu, gpu->table.data, listed, used * sizeof(array));
    gpu->array_count = used;
    return status_of(gpu, error);
}

ectl_status list_arrays(ectl_gpu *gpu, const ectl_input *arrays, size_t count, ectl_error *error) {
    return list(gpu, arrays, count, error);
}

ectl_status list_arrays(ectl_gpu *gpu, const ectl_output *arrays, size_t count, ectl_error *error) {
    return list(gpu, arrays, count, error);
}

/* Its launch fails if the build has no code for this GPU. */
static __global__ void probe() {
}

static size_t attribute(ectl_gpu *gpu, cudaDeviceAttr which) {
    int value = 0;
    note(gpu, cudaDeviceGetAttribute(&value, which, gpu->device));
    return (size_t)value;
}

ectl_status open_gpu(ectl_machine *machine, int device, size_t arrays, uint64_t dim,
                     ectl_error *error) {
    constexpr int MOST_WINDOWS = 16;
    ectl_gpu *gpu = machine->gpu = (ectl_gpu *)ectl_allocate(1, sizeof *gpu);
    if (!gpu)
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory for a GPU's handle");
    gpu->device = device;
    gpu->kernels = machine->kernels;
    gpu->team = machine->team;
    const visit here(gpu);
    ECTL_TRY(status_of(gpu, error));
    launch(gpu, probe, 1, WARP);
    gpu->multiprocessors = (unsigned)attribute(gpu, cudaDevAttrMultiProcessorCount);
    gpu->cache_size = attribute(gpu, cudaDevAttrL2CacheSize);
    const size_t in_cache = gpu->cache_size / 2 / sizeof(float);
    gpu->window_length =
        ectl_ceil_div(ectl_min(ectl_max(in_cache, dim / MOST_WINDOWS), dim), ECTL_TILE) * ECTL_TILE;
    note(gpu, cudaEventCreateWithFlags(&gpu->handover, cudaEventDisableTiming));
    note(gpu, cudaStreamCreateWithFlags(&gpu->side, cudaStreamNonBlocking));
    gpu->peak = (ectl_key *)allocate(gpu, place::gpu, sizeof *gpu->peak);
    if (!gpu->peak || !reserve_table(gpu, ectl_max(arrays, USUAL_ARRAYS)) ||
        !reserve(gpu, place::pinned, &gpu->ring, LARGEST_UPLOAD))
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory on cuda:%d", device);
    return status_of(gpu, error);
}

void close_gpu(ectl_gpu *gpu) {
    const visit here(gpu);
    wait_for(gpu);
    void *const blocks[] = {gpu->table.data, gpu->peak,          gpu->window,
                            gpu->inflow,     gpu->payloads.data, gpu->levels.data};
    for (void *block : blocks)
        release(place::gpu, block);
    release(place::pinned, gpu->ring.data);
    release(place::pinned, gpu->listed.data);
    if (gpu->handover)
        cudaEventDestroy(gpu->handover);
    if (gpu->side)
        cudaStreamDestroy(gpu->side);
    ectl_release(gpu);
}

void hand_over(ectl_gpu *gpu, cudaStream_t next) {
    note(gpu, cudaEventRecord(gpu->handover, gpu->stream));
    note(gpu, cudaStreamWaitEvent(next, gpu->handover, 0));
}

void use_stream(ectl_gpu *gpu, void *stream) {
    if (stream == gpu->stream)
        return;
    const visit here(gpu);
    hand_over(gpu, (cudaStream_t)stream);
    gpu->stream = (cudaStream_t)stream;
}

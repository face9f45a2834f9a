/*
 * A GPU that is as strict as a real one may be. Work waits until the host asks for it, the host
 * cannot reach the GPU's memory, and that starts as rubbish and ends at a guard page.
 */
#include <sys/mman.h>
#include <unistd.h>

#include <deque>
#include <map>

#include "cuda_runtime.h"

struct emulated_stream {
    std::deque<std::function<void()>> waiting;
    size_t done = 0;

    void run_until(size_t count) {
        for (; done < count; done++, waiting.pop_front())
            waiting.front()();
    }
};

struct emulated_event {
    emulated_stream *stream;
    size_t position;
};

namespace {
struct allocation {
    char *pages;
    size_t mapped; /* without the guard */
    size_t size;
    cudaMemoryType type;
};

const size_t PAGE = (size_t)sysconf(_SC_PAGESIZE);
std::map<const char *, allocation> allocations;
std::deque<emulated_stream> streams(1);

emulated_stream *named(cudaStream_t stream) {
    return stream ? stream : &streams.front();
}

void set_access(int access) {
    for (const auto &[start, each] : allocations)
        if (each.type == cudaMemoryTypeDevice)
            mprotect(each.pages, each.mapped, access);
}

cudaMemoryType type_of(const void *address) {
    auto after = allocations.upper_bound((const char *)address);
    if (after == allocations.begin())
        return cudaMemoryTypeUnregistered;
    const auto &[start, each] = *--after;
    return (const char *)address < start + each.size ? each.type : cudaMemoryTypeUnregistered;
}

cudaError_t allocate(void **block, size_t size, cudaMemoryType type) {
    const size_t mapped = (size + PAGE - 1) / PAGE * PAGE;
    char *pages = (char *)mmap(nullptr, mapped + PAGE, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return cudaErrorMemoryAllocation;
    std::memset(pages, 0xa5, std::min(mapped, (size_t)1 << 20));
    mprotect(pages + mapped, PAGE, PROT_NONE);
    madvise(pages + mapped, PAGE,
            MADV_DONTDUMP); /* or each change of access would merge or split */
    mprotect(pages, type == cudaMemoryTypeDevice ? mapped : 0, PROT_NONE);
    *block = pages + (mapped - size) / 16 * 16;
    allocations[(char *)*block] = {pages, mapped, size, type};
    return cudaSuccess;
}

void finish(emulated_stream *stream) {
    if (stream->waiting.empty())
        return;
    set_access(PROT_READ | PROT_WRITE);
    stream->run_until(stream->done + stream->waiting.size());
    set_access(PROT_NONE);
}
} // namespace

void emulator::enqueue(cudaStream_t stream, std::function<void()> work) {
    named(stream)->waiting.push_back(std::move(work));
}

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorInvalidDevice ? "invalid device ordinal" : "out of memory";
}

cudaError_t cudaGetDevice(int *device) {
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    return device == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

/* Small, so that short vectors already take several windows and turns of a loop. */
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr which, int) {
    *value = which == cudaDevAttrL2CacheSize ? 1 << 15 : 1;
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *found, const void *address) {
    *found = {type_of(address), 0, address};
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **block, size_t size) {
    return allocate(block, size, cudaMemoryTypeDevice);
}

cudaError_t cudaMallocHost(void **block, size_t size) {
    return allocate(block, size, cudaMemoryTypeHost);
}

cudaError_t cudaFree(void *block) {
    const allocation freed = allocations.at((char *)block);
    allocations.erase((char *)block);
    munmap(freed.pages, freed.mapped + PAGE);
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *block) {
    return cudaFree(block);
}

cudaError_t cudaMemsetAsync(void *target, int value, size_t size, cudaStream_t stream) {
    emulator::enqueue(stream, [=] { std::memset(target, value, size); });
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *target, const void *source, size_t size, cudaMemcpyKind,
                            cudaStream_t stream) {
    emulator::enqueue(stream, [=] { std::memcpy(target, source, size); });
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
    *stream = &streams.emplace_back();
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return cudaStreamSynchronize(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    finish(named(stream));
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    emulator::enqueue(stream, [awaited = *event] { awaited.stream->run_until(awaited.position); });
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
    *event = new emulated_event{};
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    *event = {named(stream), named(stream)->done + named(stream)->waiting.size()};
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return cudaSuccess;
}

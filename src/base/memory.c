#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#ifdef ECTL_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

constexpr int CACHE_LINE = 64;
constexpr int HUGE_PAGE = 2 << 20;

static size_t padding(const void *address, size_t alignment) {
    return alignment - (uintptr_t)address % alignment;
}

/* A pass over large vectors otherwise spends much of its time on page walks. */
static void prefer_huge_pages([[maybe_unused]] unsigned char *block, [[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
    size_t skipped = padding(block, HUGE_PAGE);
    if (size >= skipped + HUGE_PAGE)
        madvise(block + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
}

void *ectl_allocate(size_t count, size_t item_size) {
    if (count > (SIZE_MAX - CACHE_LINE) / item_size)
        return nullptr;
    unsigned char *start = calloc(count * item_size + CACHE_LINE, 1);
    if (!start)
        return nullptr;
    size_t skipped = padding(start, CACHE_LINE);
    unsigned char *block = start + skipped;
    block[-1] = (unsigned char)skipped;
    prefer_huge_pages(block, count * item_size);
#ifdef ECTL_ADDRESS_SANITIZER
    /* The room left over from aligning would hide a small overrun. */
    ASAN_POISON_MEMORY_REGION(block + count * item_size, CACHE_LINE - skipped);
#endif
    return block;
}

void ectl_release(void *block) {
    unsigned char *bytes = block;
    if (bytes)
        free(bytes - bytes[-1]);
}

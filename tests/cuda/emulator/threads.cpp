/*
 * A block's threads, as fibers that run until they must wait for others. Blocks and threads go
 * forward in some launches and backward in others, so that a missing barrier shows.
 */
#include <boost/context/fiber.hpp>
#include <cstdio>
#include <cstdlib>

#include "cuda_runtime.h"

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace {
using boost::context::fiber;

constexpr unsigned WARP = 32;
constexpr unsigned MOST_THREADS = 1024;
constexpr size_t STACK_SIZE = 32 << 10;

struct barrier {
    unsigned arrived;
    uint64_t openings;
    uint64_t given[2][WARP]; /* a lane may give again before the others have read */
};

struct thread {
    fiber own;
    fiber scheduler;
    const barrier *waits_at;
    uint64_t openings_seen;
    bool is_running;
};

struct lasting_stack {
    unsigned number;

    boost::context::stack_context allocate() const {
        /* An odd number of cache lines, or all the stacks' tops would contend for a few of them. */
        alignas(64) static char stacks[MOST_THREADS][STACK_SIZE + 320];
        boost::context::stack_context stack;
        stack.size = sizeof stacks[number];
        stack.sp = stacks[number] + stack.size;
        return stack;
    }

    void deallocate(boost::context::stack_context &) const {
    }
};

thread *const threads = new thread[MOST_THREADS](); /* which never end */
const std::function<void()> *current_kernel;
unsigned running;
barrier of_block;
barrier of_warps[MOST_THREADS / WARP][3]; /* for all lanes, the lower half and the upper */
bool backward;

[[noreturn]] void fail(const char *fault) {
    std::fprintf(stderr, "block %u, thread %u: %s\n", blockIdx.x, threadIdx.x, fault);
    std::_Exit(1);
}

void wait_at(barrier &at, unsigned expected) {
    if (++at.arrived == expected) {
        at.arrived = 0;
        at.openings++;
        return;
    }
    thread &self = threads[threadIdx.x];
    self.waits_at = &at;
    self.openings_seen = at.openings;
    self.scheduler = std::move(self.scheduler).resume();
}

unsigned in_turn(unsigned i, unsigned count) {
    return backward ? count - 1 - i : i;
}

/* Returns whether any thread moved. */
bool run_warp(unsigned warp) {
    bool moved = false;
    for (unsigned lane = 0; lane < WARP; lane++) {
        threadIdx.x = warp * WARP + in_turn(lane, WARP);
        thread &next = threads[threadIdx.x];
        if (!next.is_running || (next.waits_at && next.waits_at->openings == next.openings_seen))
            continue;
        next.waits_at = nullptr;
        next.own = std::move(next.own).resume();
        moved = true;
    }
    return moved;
}

fiber serve(fiber &&scheduler) {
    thread &self = threads[threadIdx.x];
    for (self.scheduler = std::move(scheduler);;
         self.scheduler = std::move(self.scheduler).resume()) {
        (*current_kernel)();
        self.is_running = false;
        running--;
    }
}

void run_block() {
    for (running = 0; running < blockDim.x; running++) {
        if (!threads[running].own)
            threads[running].own = fiber(std::allocator_arg, lasting_stack{running}, serve);
        threads[running].is_running = true;
    }
    while (running > 0) {
        bool moved = false;
        for (unsigned warp = 0; warp < blockDim.x / WARP; warp++)
            while (run_warp(in_turn(warp, blockDim.x / WARP)))
                moved = true;
        if (!moved)
            fail("threads wait for others that will not come");
    }
}
} // namespace

void emulator::run_grid(unsigned blocks, unsigned threads_each,
                        const std::function<void()> &kernel) {
    if (threads_each == 0 || threads_each > MOST_THREADS || threads_each % WARP != 0)
        fail("a block must be 1 to 32 whole warps");
    static uint32_t coin = 1;
    coin = coin * 1664525 + 1013904223;
    backward = coin >> 31;
    current_kernel = &kernel;
    gridDim.x = blocks;
    blockDim.x = threads_each;
    for (unsigned block = 0; block < blocks; block++) {
        blockIdx.x = in_turn(block, blocks);
        run_block();
    }
}

const uint64_t *emulator::meet(unsigned mask, uint64_t value) {
    const unsigned lane = threadIdx.x % WARP;
    if (mask != ~0U && mask != 0xffffU << (lane & WARP / 2))
        fail("a mask must be the thread's warp, or its half of that");
    barrier &at = of_warps[threadIdx.x / WARP][mask == ~0U ? 0 : 1 + lane / (WARP / 2)];
    uint64_t *given = at.given[at.openings % 2];
    given[lane] = value;
    wait_at(at, mask == ~0U ? WARP : WARP / 2);
    return given;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void __syncthreads() {
    wait_at(of_block, blockDim.x);
}

unsigned __ballot_sync(unsigned mask, bool vote) {
    const uint64_t *given = emulator::meet(mask, vote);
    unsigned votes = 0;
    for (unsigned lane = 0; lane < WARP; lane++)
        votes |= (unsigned)given[lane] << lane;
    return votes & mask;
}
/* NOLINTEND(bugprone-reserved-identifier) */

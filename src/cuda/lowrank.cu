/* The compressor lowrank. A block takes one panel at a time into a room of its own. */
#include "cuda/encoder.cuh"
#include "cuda/panels.cuh"
#include "cuda/products.cuh"

extern "C" {
#include "compress/lowrank.h"
}

#include "kernels/panel_encoder.h"

constexpr int BLOCKS_PER_MULTIPROCESSOR = 3;
constexpr int AT_ONCE = 8;

void create_factoring(ectl_encoder *encoder, const ectl_spec *spec) {
    ectl_gpu *gpu = encoder->gpu;
    ectl_payload &layout = encoder->largest;
    factoring *panels = &encoder->panels;
    uint8_t *directory;
    ectl_panel_walk *listed;
    ectl_panel_walk *matrices;
    encoder->hold(&directory, layout.values_at, place::pinned);
    encoder->hold(&listed, most_matrices(layout), place::pinned);
    encoder->hold(&matrices, most_matrices(layout));
    encoder->is_short |= !reserve_levels(gpu, layout, 1);
    if (encoder->is_short)
        return;
    layout = ectl_lowrank_layout(spec, layout.dim, directory);
    panels->sent = {.payload = spread_out(layout, encoder->room),
                    .matrices = matrices,
                    .matrix_count = list_matrices(layout, listed)};
    send(gpu, encoder->room, directory, layout.values_at);
    send(gpu, matrices, (const uint8_t *)listed, panels->sent.matrix_count * sizeof *listed);
    panels->count = ectl_panels_within(&layout, {0, layout.size}).end;
    panels->room_count = blocks_for(gpu, panels->count, 1, BLOCKS_PER_MULTIPROCESSOR);
    encoder->hold(&panels->rooms, panels->room_count);
}

/* Advances the rule, and writes the rows end to end. */
INLINE void read_panel(sweep from, const ectl_panel &panel, float *values) {
    from.gradient = arrays_near(from.gradient, panel);
    const unsigned runs = panel.stride == panel.columns ? 1 : (unsigned)panel.rows;
    const unsigned run = (unsigned)(panel.rows * panel.columns) / runs;
    const unsigned stripes = (run + AT_ONCE * WARP - 1) / (AT_ONCE * WARP);
    ectl_key peak = 0;
    for (unsigned i = threadIdx.x / WARP; i < runs * stripes; i += blockDim.x / WARP) {
        const uint64_t begin = panel.first + i / stripes * panel.stride;
        const unsigned offset = i % stripes * AT_ONCE * WARP;
        float v[AT_ONCE];
        read(from, ECTL_ADVANCE, stripe<AT_ONCE>(begin + offset, begin + run), v);
        store(values + (size_t)(i / stripes) * run, stripe<AT_ONCE>(offset, run), v);
        EACH (k, AT_ONCE)
            peak = max(peak, ectl_key_of(v[k]));
    }
    note_peak(peak);
}

/* Each block starts with its own number, and asks after every panel. The count wraps to 0. */
INLINE size_t next_panel(ledger *book, size_t count) {
    __shared__ unsigned done;
    if (threadIdx.x == 0)
        done = atomicInc(&book->panels_done, (unsigned)count - 1);
    __syncthreads();
    return (size_t)gridDim.x + done;
}

static __global__ void __launch_bounds__(CREW_THREADS, BLOCKS_PER_MULTIPROCESSOR)
    encode_panels(sweep from, factoring panels, uint8_t *target) {
    if (from.is_called_off())
        return;
    if (thread_number() == 0) {
        from.book->wire = panels.sent.payload;
        from.book->sent = panels.sent;
    }
    ectl_panel_room *room = &panels.rooms[blockIdx.x].usual;
    for (size_t number = blockIdx.x; number < panels.count;
         number = next_panel(from.book, panels.count)) {
        const ectl_panel panel = panel_numbered(panels.sent, number);
        read_panel(from, panel, room->values);
        const ectl_panel_job job =
            ectl_job_of_panel(&panel, from.step.seed, number, from.step.scale);
        encode_panel(&job, room, target + panel.at);
    }
}

void encode_lowrank(const ectl_encoder *encoder, const sweep &from) {
    launch(encoder->gpu, encode_panels, encoder->panels.room_count, CREW_THREADS, from,
           encoder->panels, encoder->room);
}

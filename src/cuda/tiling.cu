/* The quantisers. Each tile is packed into a slot as wide as any, and the gaps are closed
 * afterwards. */
#include "cuda/encoder.cuh"

#include "kernels/norms.h"
#include "kernels/tiles.h"

struct tiling_plan {
    bool sends;
    double norm;
    ectl_rounding how;
    ectl_rungs rungs; /* of `how`, and then of the payload */
    int widest;       /* these three are of all tiles */
    int top;
    ectl_key raw_peak;
};

constexpr int PLANNING_THREADS = ECTL_NORM_SUMS;
constexpr int MOVING_THREADS = 256;

void create_tiling(ectl_encoder *encoder, const ectl_spec *spec) {
    tiling *tiles = &encoder->tiles;
    const size_t count = ectl_ceil_div(encoder->largest.dim, ECTL_TILE);
    tiles->quantiser = spec->family->quantiser(spec, encoder->largest.dim);
    encoder->hold(&tiles->slots, aligned(encoder->largest.size + MOST_SPREADING));
    encoder->hold(&tiles->widths, count);
    encoder->hold(&tiles->tile_norms, count);
    encoder->hold(&tiles->plan, 1);
    tiles->widest = spread_out(encoder->largest, tiles->slots);
}

struct tile {
    uint64_t begin;
    size_t count; /* 0 beyond the vector */
    const float *v;
};

/* A warp reads two tiles, and each half of it then has one. */
INLINE tile read_tile(const sweep &from, ectl_sweep_mode mode) {
    SCRATCH(float, values, ECTL_TILE);
    const uint64_t dim = from.step.dim;
    for (unsigned half = 0; half < WARP / LANES; half++) {
        const unsigned row = threadIdx.x / WARP * (WARP / LANES) + half;
        float v[PER_THREAD];
        read(from, mode,
             tile_stripe(((size_t)blockIdx.x * VECTORS_PER_BLOCK + row) * ECTL_TILE, dim), v);
        EACH (k, PER_THREAD)
            values_rows[row][(size_t)k * WARP + threadIdx.x % WARP] = v[k];
    }
    __syncwarp();
    const uint64_t begin = thread_number() / LANES * ECTL_TILE;
    return {begin, begin < dim ? ectl_min(ECTL_TILE, dim - begin) : 0, values};
}

INLINE void measure(const tiling &tiles, tile own) {
    const double found = norm(own.v, own.count, tiles.quantiser.p);
    if (own_lane() == 0)
        tiles.tile_norms[own.begin / ECTL_TILE] = found;
}

static __global__ void __launch_bounds__(ROUTINE_THREADS) measure_tiles(sweep from, tiling tiles) {
    if (from.is_called_off())
        return;
    const tile own = read_tile(from, ECTL_ADVANCE);
    if (own.count > 0)
        measure(tiles, own);
}

/* ectl_join_norms(), by a block with a thread for each sum. */
INLINE double join_norms(const tiling &tiles) {
    __shared__ double sums[ECTL_NORM_SUMS];
    __shared__ u64 largest_bits;
    __shared__ double joined;
    const size_t count = ectl_ceil_div(tiles.widest.dim, ECTL_TILE);
    const double p = tiles.quantiser.p;
    if (threadIdx.x == 0)
        largest_bits = 0;
    __syncthreads();
    double largest = 0;
    for (size_t i = threadIdx.x; i < count; i += blockDim.x)
        largest = fmax(largest, tiles.tile_norms[i]);
    atomicMax(&largest_bits, (u64)__double_as_longlong(largest));
    __syncthreads();
    largest = __longlong_as_double((long long)largest_bits);
    if (ectl_norm_is_largest(largest, count, p))
        return largest;
    sums[threadIdx.x] = ectl_norm_sum(tiles.tile_norms, count, threadIdx.x, largest, p);
    __syncthreads();
    if (threadIdx.x == 0)
        joined = ectl_norm_of_sums(sums, count, largest, p);
    __syncthreads();
    return joined;
}

/* With all of them known, the threads that look them up write nothing. */
INLINE void fill_rungs(ectl_rungs *rungs, ectl_ladder ladder) {
    for (unsigned level = threadIdx.x; level < ECTL_MAX_LEVELS; level += blockDim.x)
        rungs->at[level] = ectl_rung(ladder, level);
    if (threadIdx.x == 0) {
        rungs->ladder = ladder;
        rungs->known = {0, ECTL_MAX_LEVELS};
    }
}

static __global__ void __launch_bounds__(PLANNING_THREADS) plan_rounding(sweep from, tiling tiles) {
    if (from.unless_refused.is_closed())
        return;
    tiling_plan *plan = tiles.plan;
    const double norm = tiles.quantiser.kind == ECTL_TO_POWERS_BELOW_NORM ? join_norms(tiles) : 0;
    ectl_rounding how = {};
    const bool sends = ectl_prepare_rounding(tiles.quantiser, norm, from.step.seed, &how);
    fill_rungs(&plan->rungs, how.ladder);
    if (threadIdx.x == 0) {
        plan->sends = sends;
        plan->norm = norm;
        plan->how = how;
        plan->widest = plan->top = plan->raw_peak = 0;
    }
}

/* Most tiles bring no news, and so spare the atomic. */
INLINE void raise_to(int *largest, int value) {
    if (own_lane() == 0 && value > *(volatile int *)largest)
        atomicMax(largest, value);
}

static __global__ void __launch_bounds__(ROUTINE_THREADS) round_tiles(sweep from, tiling tiles) {
    const ectl_quantiser_kind kind = tiles.quantiser.kind;
    const bool replays = kind == ECTL_TO_POWERS_BELOW_NORM;
    tiling_plan *plan = tiles.plan;
    if (replays ? from.unless_refused.is_closed() || !plan->sends : from.is_called_off())
        return;
    const tile own = read_tile(from, replays ? ECTL_REPLAY : ECTL_ADVANCE);
    if (own.count == 0)
        return;
    if (kind == ECTL_TO_SIGNS)
        measure(tiles, own);
    SCRATCH(int32_t, codes, ECTL_TILE);
    const ectl_piece piece = {own.v, own.count, own.begin, codes, {own.v, 0}};
    const ectl_rounding how = plan->how;
    const ectl_shape shape = kind == ECTL_TO_SIGNS   ? round_to_signs(&how, &plan->rungs, &piece)
                             : kind == ECTL_TO_STEPS ? round_to_steps(&how, &plan->rungs, &piece)
                                                     : round_to_powers(&how, &plan->rungs, &piece);
    raise_to(&plan->widest, (int)shape.width);
    raise_to(&plan->top, shape.top);
    if (shape.width == ECTL_RAW_WIDTH)
        raise_to(&plan->raw_peak, peak(codes, ECTL_FP32, own.count));
    pack_tile(tiles.widest.format, shape, codes, own.count,
              tiles.slots + ectl_values_after(&tiles.widest, own.begin));
    if (own_lane() == 0) {
        ectl_shape_write(&tiles.widest, own.begin, shape, tiles.slots);
        tiles.widths[own.begin / ECTL_TILE] = shape.width;
    }
}

/* `wire` is the payload at its widest. */
static __global__ void __launch_bounds__(PLANNING_THREADS)
    lay_out(sweep from, tiling tiles, ectl_payload wire, uint8_t *room) {
    if (from.unless_refused.is_closed())
        return;
    tiling_plan *plan = tiles.plan;
    const double norm = tiles.quantiser.kind == ECTL_TO_SIGNS ? join_norms(tiles) : plan->norm;
    const u64 widths = scan_in_place(tiles.widths, ectl_ceil_div(wire.dim, ECTL_TILE));
    wire.ladder = ectl_sent_ladder(tiles.quantiser, &plan->how, norm, from.step.scale);
    fill_rungs(&plan->rungs, wire.ladder);
    if (threadIdx.x > 0)
        return;
    const uint64_t last = (wire.dim - 1) / ECTL_TILE * ECTL_TILE;
    const unsigned last_width = ectl_shape_of(&tiles.widest, last).width;
    wire.size = wire.values_at + (widths - last_width) * ectl_tile_size(ECTL_TILE, 1) +
                ectl_tile_size(wire.dim - last, last_width);
    const ectl_key peak =
        max(plan->raw_peak, ectl_peak_of_levels(&wire, {(unsigned)plan->widest, false, plan->top}));
    const unsigned alarms = plan->sends ? ectl_quantiser_alarm(&plan->how, peak) : 0;
    if (ectl_refuses(alarms, from.step.stateless))
        from.refuse(alarms);
    from.raise(alarms);
    from.book->wire = plan->sends && !alarms ? wire : ectl_empty_payload(wire.dim);
    from.book->sent = {
        spread_out(from.book->wire, room), nullptr, nullptr, nullptr, tiles.widths, &plan->rungs};
}

static __global__ void close_gaps(const ledger *book, gate unless_refused, tiling tiles,
                                  uint8_t *room) {
    const ectl_payload &widest = tiles.widest;
    const uint64_t begin = thread_number() / LANES * ECTL_TILE;
    if (unless_refused.is_closed() || begin >= book->wire.count)
        return;
    const ectl_shape shape = ectl_shape_of(&widest, begin);
    const uint8_t *slot = widest.data + ectl_values_after(&widest, begin);
    uint8_t *target =
        room + widest.values_at + tiles.widths[begin / ECTL_TILE] * ectl_tile_size(ECTL_TILE, 1);
    EACH_VECTOR(
        ectl_ceil_div(ectl_tile_size(ectl_min(ECTL_TILE, widest.dim - begin), shape.width), 4),
        vi_store(target + 4 * i, vi_load(slot + 4 * i, lanes), lanes));
    if (own_lane() == 0)
        ectl_shape_write(&widest, begin, shape, room);
}

void encode_tiles(const ectl_encoder *encoder, const sweep &from) {
    ectl_gpu *gpu = encoder->gpu;
    const tiling &tiles = encoder->tiles;
    const size_t count = ectl_ceil_div(from.step.dim, ECTL_TILE);
    const size_t blocks = ectl_ceil_div(count, VECTORS_PER_BLOCK);
    if (tiles.quantiser.kind == ECTL_TO_POWERS_BELOW_NORM)
        launch(gpu, measure_tiles, blocks, ROUTINE_THREADS, from, tiles);
    launch(gpu, plan_rounding, 1, PLANNING_THREADS, from, tiles);
    launch(gpu, round_tiles, blocks, ROUTINE_THREADS, from, tiles);
    launch(gpu, lay_out, 1, PLANNING_THREADS, from, tiles, encoder->largest, encoder->room);
    launch(gpu, close_gaps, ectl_ceil_div(count, MOVING_THREADS / LANES), MOVING_THREADS,
           encoder->book, from.unless_refused, tiles, encoder->room);
}

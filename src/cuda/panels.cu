/* The codes of a layer follow one another, so all layers are read first, and side by side. */
#include "cuda/panels.cuh"

#include "cuda/layers.cuh"

constexpr int BLOCKS_PER_PANEL = 8;

struct share {
    const resident *source;
    float weight;
};

/* The open layers of some panels. Each panel has `layers` for each share, of one size. */
struct shelf {
    ectl_range numbers;
    const share *shares; /* or else */
    share alone;
    size_t share_count;
    size_t layers;
    size_t layer_size;
    uint8_t *data;
    gate unless_refused;

    __host__ __device__ size_t depth() const {
        return share_count * layers;
    }

    __device__ open_layer *layer(size_t number) const {
        return (open_layer *)(data + number * layer_size);
    }
};

template <class Visit> static void each_matrix(const ectl_payload &payload, Visit visit) {
    ectl_panel_walk walk = ectl_panels_walk(&payload);
    for (visit(walk); walk.entries.end < payload.dim; visit(walk))
        ectl_panel_numbered(&walk, walk.numbers.end);
}

size_t list_matrices(const ectl_payload &payload, ectl_panel_walk *matrices) {
    size_t count = 0;
    each_matrix(payload, [&](const ectl_panel_walk &walk) { matrices[count++] = walk; });
    return count;
}

static void make_room(shelf *open, const ectl_payload &payload) {
    each_matrix(payload, [&](const ectl_panel_walk &walk) {
        open->layers = ectl_max(open->layers, walk.layering.layers);
        open->layer_size =
            ectl_max(open->layer_size, open_layer_size(walk.shape.rows, walk.shape.columns));
    });
}

bool reserve_levels(ectl_gpu *gpu, const ectl_payload &payload, size_t count) {
    constexpr int USUAL_LAYER_BYTES = 4096;
    constexpr int CACHES = 5;
    const size_t largest =
        open_layer_size(ECTL_PANEL_LONG_SIDE, ECTL_PANEL_ENTRIES / ECTL_PANEL_LONG_SIDE);
    const size_t usual = payload.dim / ECTL_PANEL_ENTRIES + most_matrices(payload) +
                         payload.size / USUAL_LAYER_BYTES;
    return reserve(gpu, place::gpu, &gpu->levels,
                   ectl_max(ectl_min(count * usual * largest, CACHES * gpu->cache_size),
                            ECTL_PANEL_LAYERS * largest));
}

/* Shared memory limits how many run at once, so a vector may as well have a warp to itself. */
static __global__ void __launch_bounds__(WARP) read_layers(shelf open) {
    const size_t own = blockIdx.x;
    const size_t number = open.numbers.begin + own / open.depth();
    if (threadIdx.x >= LANES || open.unless_refused.is_closed())
        return;
    const share from = open.shares ? open.shares[own % open.depth() / open.layers] : open.alone;
    const ectl_panel panel = panel_numbered(*from.source, number);
    const size_t layer = own % open.layers;
    read_levels(panel,
                layer < panel.layering.layers
                    ? from.source->payload.data + panel.at + layer * panel.layering.size
                    : nullptr,
                from.weight, open.layer(own));
}

/* Calls `work` with the panel and each of this block's patches, and `add`, for its products. */
template <class Work> INLINE void each_patch(const shelf &open, Work work) {
    const size_t first = blockIdx.x / BLOCKS_PER_PANEL * open.depth();
    const ectl_panel &panel = open.layer(first)->panel;
    for (unsigned number = blockIdx.x % BLOCKS_PER_PANEL; patch(panel, number).exists();
         number += BLOCKS_PER_PANEL) {
        const patch at(panel, number);
        work(panel, at, [&](float factor, own_entries &m) {
            for (size_t i = first; i < first + open.depth(); i++)
                add_layer(open.layer(i), at, factor, m);
        });
    }
}

static __global__ void __launch_bounds__(PATCH_THREADS, 2)
    pour_patches(shelf open, sink into, destination to) {
    if (open.unless_refused.is_closed())
        return;
    each_patch(open, [&](const ectl_panel &panel, patch at, auto add) {
        const auto each_entry = [&](auto visit) {
            const array_table arrays = arrays_near(into.arrays, panel);
            EACH (i, OWN_ROWS) {
                const stripe<OWN_COLUMNS> own = at.stripe_of(i, panel.first, panel.stride);
                EACH (j, OWN_COLUMNS)
                    if (float *place =
                            j < own.count ? place_of(into.range, to, arrays, own[j]) : nullptr)
                        visit(i, j, *place);
            }
        };
        own_entries m = {};
        each_entry([&](unsigned i, unsigned j, const float &entry) { m[i][j] = entry; });
        add(to.factor, m);
        each_entry([&](unsigned i, unsigned j, float &entry) { entry = m[i][j]; });
    });
}

static __global__ void __launch_bounds__(PATCH_THREADS, 2) sum_patches(shelf open, outlet to) {
    each_patch(open, [&](const ectl_panel &panel, patch at, auto add) {
        own_entries m = {};
        add(1, m);
        outlet near = to;
        near.arrays = arrays_near(to.arrays, panel);
        EACH (i, OWN_ROWS)
            deliver(near, at.stripe_of(i, panel.first, panel.stride), m[i]);
    });
}

/* Opens as many of the panels at a time as there is room for, and calls `use` with its blocks. */
template <class Use> static void take_turns(ectl_gpu *gpu, shelf open, Use use) {
    const size_t room = (size_t)(gpu->levels.data + gpu->levels.size - open.data);
    const size_t at_once = room / ectl_max(open.depth() * open.layer_size, 1);
    const ectl_range all = open.numbers;
    for (size_t begin = all.begin; begin < all.end; begin += at_once) {
        const size_t count = ectl_min(at_once, all.end - begin);
        open.numbers = {begin, begin + count};
        launch(gpu, read_layers, count * open.depth(), WARP, open);
        use(open, count * BLOCKS_PER_PANEL);
    }
}

void pour_panels(ectl_gpu *gpu, const ectl_payload &payload, const resident *source, sink into) {
    if (into.range.begin == into.range.end)
        return;
    shelf all = {.numbers = ectl_panels_near(ectl_panels_walk(&payload), into.range),
                 .alone = {source, 1},
                 .share_count = 1,
                 .data = gpu->levels.data,
                 .unless_refused = into.unless_refused};
    make_room(&all, payload);
    take_turns(gpu, all, [&](const shelf &open, size_t blocks) {
        for (unsigned which = 0; which < 2; which++)
            if (into.has(which))
                launch(gpu, pour_patches, blocks, PATCH_THREADS, open, into, into.to[which]);
    });
}

bool sum_panels(ectl_gpu *gpu, const ectl_sum *sum, outlet to) {
    const ectl_payload *first = sum->addends->payload;
    const size_t table_size = sum->addend_count * sizeof(share);
    shelf all = {.numbers = ectl_panels_within(first, {0, first->size}),
                 .shares = (const share *)gpu->levels.data,
                 .share_count = sum->addend_count};
    for (size_t i = 0; i < sum->addend_count; i++)
        make_room(&all, *sum->addends[i].payload);
    if (table_size + all.depth() * all.layer_size > gpu->levels.size || table_size > gpu->ring.size)
        return false;
    all.data = gpu->levels.data + table_size;

    share *shares = (share *)stage(gpu, table_size);
    const uint8_t *copy = gpu->payloads.data;
    for (size_t i = 0; i < sum->addend_count; copy += resident_size(*sum->addends[i++].payload))
        shares[i] = {(const resident *)copy, (float)sum->addends[i].weight};
    send(gpu, gpu->levels.data, (const uint8_t *)shares, table_size);
    take_turns(gpu, all, [&](const shelf &open, size_t blocks) {
        launch(gpu, sum_patches, blocks, PATCH_THREADS, open, to);
    });
    return true;
}

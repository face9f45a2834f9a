/* Each matrix as a few outer products of small whole numbers, in a message of a given size. */
#include "compress/lowrank.h"

#include "base/memory.h"
#include "wire/factors.h"

constexpr int LEAST_BITS = 72;
constexpr int MOST_BITS_IN_CODE = 8;
constexpr int LEVEL_OF_LAYER = 3 * ECTL_LAYER_RANK;
constexpr int SEARCH_STEPS = 24;

/*
 * A product costs bits for each row and column. Every panel gets the same `level` of those, and so
 * about the same rank, which trained better than equal bits for each entry. A vector can use only
 * one product, and gets less.
 */
static ectl_layering layering_of(ectl_matrix matrix, double level) {
    const double side_for_all = 6;
    const ectl_matrix panel = ectl_panel_shape(matrix);
    const double narrow = (double)ectl_min(panel.rows, panel.columns);
    const double sides = (double)(panel.rows + panel.columns);
    const double share = fmin(level * fmin(narrow / side_for_all, 1), MOST_BITS_IN_CODE * narrow);
    const double layers = narrow > ECTL_LAYER_RANK ? fmax(ceil(share / LEVEL_OF_LAYER), 1) : 1;
    const double least = fmin(2.5 * sides, 12 * narrow) + LEAST_BITS;
    return (ectl_layering){(size_t)layers, (size_t)(fmax(share / layers * sides, least) / 8)};
}

/* Of the payload for the shapes' part. Its directory goes to `target`, unless that is NULL. */
static ectl_payload lay_out(const ectl_shapes *shapes, double level, uint8_t *target) {
    ectl_payload payload = ectl_low_rank_payload(shapes->part.end - shapes->part.begin);
    uint64_t begin = 0;
    for (size_t i = 0; i < ectl_matrix_count(shapes); i++) {
        const ectl_matrix whole = ectl_matrix_at(shapes, i);
        const ectl_matrix matrix = ectl_matrix_within(shapes, whole, begin);
        begin += whole.rows * whole.columns;
        if (matrix.rows == 0 || matrix.columns == 0)
            continue;
        uint8_t unused[ECTL_MATRIX_ENTRY_SIZE];
        const ectl_layering layering = layering_of(matrix, level);
        payload.values_at +=
            ectl_matrix_entry(matrix, layering, target ? target + payload.values_at : unused);
        payload.size += ectl_panel_count(matrix) * layering.layers * layering.size;
    }
    payload.size += payload.values_at;
    return payload;
}

static ectl_shapes shapes_of(const ectl_spec *spec, uint64_t dim) {
    return spec->shapes.whole_dim > 0 ? spec->shapes
                                      : (ectl_shapes){.whole_dim = dim, .part = {0, dim}};
}

/* The highest at which the whole model fits, so that slices do not change it. */
static double level_of(const ectl_spec *spec, ectl_shapes shapes) {
    const size_t budget = sizeof(float) * ectl_amount_of(spec->amount, shapes.whole_dim);
    shapes.part = (ectl_range){0, shapes.whole_dim};
    double level = 0;
    for (int step = 0; step < SEARCH_STEPS; step++) {
        const double tried = level + ldexp(MOST_BITS_IN_CODE * ECTL_PANEL_SHORT_SIDE, -1 - step);
        level = lay_out(&shapes, tried, nullptr).size <= budget ? tried : level;
    }
    return level;
}

ectl_payload ectl_lowrank_layout(const ectl_spec *spec, uint64_t dim, uint8_t *directory) {
    const ectl_shapes shapes = shapes_of(spec, dim);
    ectl_payload layout = lay_out(&shapes, level_of(spec, shapes), directory);
    layout.data = directory;
    return layout;
}

static ectl_payload largest_payload(const ectl_spec *spec, uint64_t dim) {
    return ectl_lowrank_layout(spec, dim, nullptr);
}

/* The weights are fitted, so the error is never larger than the vector. Nothing more is certain.
 * Under error feedback, sending an eighth too much shortens the delay, and trained better. */
static ectl_constants constants(const ectl_spec *, uint64_t) {
    ectl_constants worst = ectl_contractive_constants(4, 0, 0);
    worst.scale = 1.125;
    return worst;
}

typedef struct {
    ectl_payload layout;    /* whose data is the directory alone */
    ectl_panel_room *rooms; /* one for each thread */
    uint8_t directory[];
} workspace;

static void destroy(void *context) {
    ectl_release(((workspace *)context)->rooms);
    ectl_release(context);
}

static void *create(const ectl_spec *spec, uint64_t dim, unsigned threads) {
    const ectl_shapes shapes = shapes_of(spec, dim);
    workspace *made =
        ectl_allocate(1, sizeof *made + ectl_matrix_count(&shapes) * ECTL_MATRIX_ENTRY_SIZE);
    if (!made)
        return nullptr;
    made->layout = ectl_lowrank_layout(spec, dim, made->directory);
    made->rooms = ectl_allocate(threads, sizeof *made->rooms);
    if (made->rooms)
        return made;
    destroy(made);
    return nullptr;
}

typedef struct {
    const workspace *room;
    ectl_step *step;
    ectl_pending sent;
    uint8_t *target;
} encoding;

static void read_panel(const encoding *job, ectl_sweep *sweep, const ectl_panel *panel, float *v) {
    const ectl_pending *sent = &job->sent;
    /* A change of compressor takes the last message in, so one that waits has these panels. */
    if (sent->payload.count > 0)
        ectl_panel_add(job->step->machine.kernels, &sent->payload, panel,
                       (ectl_targets){sent->e ? sent->e + panel->first : nullptr, -1,
                                      sent->h ? sent->h + panel->first : nullptr, sent->beta},
                       panel->stride);
    const size_t run = panel->stride == panel->columns ? panel->rows : 1;
    for (size_t row = 0; row < panel->rows; row += run) {
        const uint64_t begin = panel->first + row * panel->stride;
        ectl_sweep_read(sweep, begin, begin + run * panel->columns, v + row * panel->columns);
    }
}

static void encode_share(void *context, ectl_part part) {
    const encoding *job = context;
    const ectl_payload *layout = &job->room->layout;
    ectl_panel_room *room = &job->room->rooms[part.index];
    ectl_sweep sweep;
    ectl_sweep_open(&sweep, job->step, ECTL_ADVANCE);
    ectl_panel_walk walk = ectl_panels_walk(layout);
    const ectl_range numbers = ectl_panels_within(layout, ectl_share(part, layout->size, 1));
    for (size_t i = numbers.begin; i < numbers.end; i++) {
        const ectl_panel panel = ectl_panel_numbered(&walk, i);
        read_panel(job, &sweep, &panel, room->values);
        const ectl_panel_job task = ectl_job_of_panel(&panel, job->step->seed, i, job->step->scale);
        job->step->machine.kernels->encode_panel(&task, room, job->target + panel.at);
    }
}

static ectl_payload encode(const ectl_spec *, void *context, ectl_step *step, uint8_t *target) {
    const workspace *room = context;
    encoding job = {room, step, step->sent, target};
    step->sent = (ectl_pending){.payload = ectl_empty_payload(step->dim)};
    memcpy(target, room->directory, room->layout.values_at);
    ectl_team_run(step->machine.team, encode_share, &job);
    return room->layout;
}

const ectl_family ectl_lowrank = {
    .item = {"lowrank", "lowrank:1%", "each matrix's main factors, in that share of the bytes"},
    .value = ECTL_AMOUNT,
    .random = true,
    .needs_shapes = true,
    .tried_delta = 0.02,
    .constants = constants,
    .largest_payload = largest_payload,
    .create = create,
    .destroy = destroy,
    .encode = encode,
};

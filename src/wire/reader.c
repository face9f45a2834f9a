#include "wire/reader.h"

#include "base/past_cache.h"
#include "wire/factors.h"
#include "wire/leaves.h"
#include "wire/tiles.h"

void ectl_reader_open(ectl_reader *reader, const ectl_kernels *kernels,
                      const ectl_payload *payload) {
    reader->batch.count = 0;
    reader->batch.index[0] = UINT64_MAX;
    reader->used = 0;
    reader->cursor = (ectl_cursor){0, 0};
    reader->payload = payload;
    reader->kernels = kernels;
    if (payload->encoding == ECTL_SEEDED)
        reader->subsets.leaves = (ectl_range){0, 0};
    else if (payload->encoding == ECTL_LOW_RANK)
        reader->walk = ectl_panels_walk(payload);
    else
        ectl_rungs_open(&reader->rungs, payload->ladder);
}

static bool has_more_batches(const ectl_reader *reader) {
    return reader->cursor.entry < reader->payload->count;
}

static void next_batch(ectl_reader *reader) {
    const ectl_payload *payload = reader->payload;
    if (payload->encoding == ECTL_SEEDED)
        ectl_leaves_next(reader->kernels, payload, &reader->cursor, &reader->subsets,
                         &reader->batch);
    else
        reader->kernels->unpack_indices(payload, &reader->cursor, &reader->batch);
    reader->kernels->unpack_values(payload, &reader->rungs, reader->batch.first,
                                   reader->batch.count, reader->batch.value);
    reader->used = 0;
}

bool ectl_payload_is_sound(const ectl_kernels *kernels, const ectl_payload *payload,
                           ectl_key *peak) {
    if (payload->encoding == ECTL_LOW_RANK)
        return ectl_panels_are_sound(payload, peak);
    if (payload->encoding == ECTL_TILED)
        return ectl_tiles_are_sound(kernels, payload, peak);
    if (payload->encoding != ECTL_SPARSE) {
        *peak = kernels->peak(payload->data + payload->values_at, ECTL_FP32, payload->count);
        return payload->encoding == ECTL_DENSE || ectl_leaves_are_sound(payload);
    }
    *peak = kernels->peak_of_values(payload);
    return kernels->indices_are_sound(payload);
}

/* The first unused entry of the batch whose index is `index` or more. */
static size_t first_reaching(const ectl_reader *reader, uint64_t index) {
    size_t entry = reader->used;
    while (reader->batch.index[entry] < index)
        entry++;
    return entry;
}

static void seek(ectl_reader *reader, uint64_t index) {
    reader->used = first_reaching(reader, index);
    while (reader->used == reader->batch.count && has_more_batches(reader)) {
        if (reader->payload->encoding == ECTL_SEEDED)
            ectl_leaves_skip(reader->payload, &reader->cursor, index);
        else
            reader->kernels->skip_indices(reader->payload, &reader->cursor, index);
        next_batch(reader);
        reader->used = first_reaching(reader, index);
    }
}

/* Whether the range may go on in the next batch, which is then loaded. */
static bool go_on(ectl_reader *reader) {
    if (reader->used < reader->batch.count || !has_more_batches(reader))
        return false;
    next_batch(reader);
    return true;
}

static bool is_next_beyond(const ectl_reader *reader, ectl_range range) {
    return reader->used < reader->batch.count && reader->batch.index[reader->used] >= range.end;
}

static bool has_every_entry(const ectl_reader *reader) {
    return !ectl_lists_entries(reader->payload->encoding);
}

/* The first values of the range, and in `count` how many. `room` holds a tile. */
static const void *next_values(ectl_reader *reader, ectl_range range, float *room, bool past_cache,
                               size_t *count) {
    if (reader->payload->encoding == ECTL_DENSE) {
        *count = range.end - range.begin;
        return reader->payload->data + range.begin * sizeof(float);
    }
    ectl_range tile = ectl_tile_decode(reader->kernels, reader->payload, &reader->cursor,
                                       &reader->rungs, range.begin, room, past_cache);
    *count = ectl_min(range.end, tile.end) - range.begin;
    return room + (range.begin - tile.begin);
}

static void add_every_entry(ectl_reader *reader, ectl_range range, ectl_targets to) {
    if (reader->payload->encoding == ECTL_LOW_RANK) {
        ectl_panels_add(reader->kernels, &reader->walk, range, to);
        return;
    }
    alignas(64) float room[ECTL_TILE];
    for (size_t offset = 0, count = 0; range.begin < range.end;
         range.begin += count, offset += count * sizeof(float)) {
        const void *values = next_values(reader, range, room, false, &count);
        if (to.first)
            reader->kernels->add_scaled((char *)to.first + offset, values, to.first_factor, count);
        if (to.second)
            reader->kernels->add_scaled((char *)to.second + offset, values, to.second_factor,
                                        count);
    }
}

void ectl_reader_add(ectl_reader *reader, ectl_range range, float weight, float *target) {
    const ectl_kernels *kernels = reader->kernels;
    if (has_every_entry(reader)) {
        add_every_entry(reader, range, (ectl_targets){target, weight, nullptr, 0});
        return;
    }
    if (is_next_beyond(reader, range))
        return;
    seek(reader, range.begin);
    do
        reader->used = kernels->add_entries(&reader->batch, reader->used, range, weight, target);
    while (go_on(reader));
}

void ectl_reader_take_in(ectl_reader *reader, ectl_range range, void *e, void *h, float beta) {
    const ectl_kernels *kernels = reader->kernels;
    if ((!e && !h) || is_next_beyond(reader, range))
        return;
    if (has_every_entry(reader)) {
        add_every_entry(reader, range, (ectl_targets){e, -1, h, beta});
        return;
    }
    seek(reader, range.begin);
    do
        reader->used = kernels->take_in(&reader->batch, reader->used, range, e, h, beta);
    while (go_on(reader));
}

/* Only a whole tile may go past the cache. */
static void write_in_tile(ectl_reader *reader, ectl_range range, float *target, bool past_cache) {
    alignas(64) float room[ECTL_TILE];
    size_t count = range.end - range.begin;
    const void *values = target;
    if (has_every_entry(reader)) {
        values = next_values(reader, range, count == ECTL_TILE ? target : room, past_cache, &count);
    } else {
        /* With many entries, prefetching hides the stores behind the work of decoding. */
        const bool few = reader->payload->count < reader->payload->dim / 32;
        float *place = past_cache && few ? room : target;
        reader->kernels->clear(place, count);
        ectl_reader_add(reader, range, 1, place);
        values = place;
    }
    if (values != target && past_cache)
        ectl_copy_past_cache(target, values, count * sizeof(float));
    else if (values != target)
        memcpy(target, values, count * sizeof(float));
}

void ectl_reader_write(ectl_reader *reader, ectl_range range, float *target) {
    if (reader->payload->encoding == ECTL_LOW_RANK) {
        reader->kernels->clear(target, range.end - range.begin);
        ectl_reader_add(reader, range, 1, target);
        return;
    }
    const bool past_cache = ectl_pays_past_cache((range.end - range.begin) * sizeof *target);
    while (range.begin < range.end) {
        const size_t end = ectl_min((range.begin / ECTL_TILE + 1) * ECTL_TILE, range.end);
        const bool suits = end - range.begin == ECTL_TILE && ectl_suits_past_cache(target);
        write_in_tile(reader, (ectl_range){range.begin, end}, target, past_cache && suits);
        target += end - range.begin;
        range.begin = end;
    }
    if (past_cache)
        ectl_finish_past_cache();
}

void ectl_payload_add(const ectl_kernels *kernels, const ectl_payload *payload, ectl_range range,
                      float weight, float *target) {
    ectl_reader reader;
    ectl_reader_open(&reader, kernels, payload);
    ectl_reader_add(&reader, range, weight, target);
}

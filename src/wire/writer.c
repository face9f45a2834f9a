#include "wire/writer.h"

/* Each writer's bits are staged this many words further on than the last one's. */
constexpr int SPACING = 2;

size_t ectl_staging_words(uint64_t dim, uint64_t count, unsigned writers) {
    size_t most_bits = 3 * count + (dim >> ECTL_MAX_LOW_BITS);
    return ectl_ceil_div(most_bits, 64) + (size_t)SPACING * writers;
}

static size_t highs_size(const ectl_payload *payload) {
    return payload->size - payload->highs_at;
}

void ectl_draft_begin(ectl_draft *draft) {
    size_t words = ectl_ceil_div(highs_size(&draft->payload), 8) + (size_t)SPACING * draft->writers;
    memset(draft->staged_highs, 0, words * sizeof(uint64_t));
    ectl_payload_write_preamble(&draft->payload, draft->target);
}

void ectl_draft_finish(const ectl_draft *draft) {
    uint64_t *joined = draft->staged_highs;
    for (size_t writer = 1; writer < draft->writers; writer++) {
        uint64_t *staged = draft->staged_highs + SPACING * writer;
        for (size_t word = draft->touched[writer].begin; word < draft->touched[writer].end;
             word++) {
            joined[word] |= staged[word];
            staged[word] = 0;
        }
    }
    memcpy(draft->target + draft->payload.highs_at, joined, highs_size(&draft->payload));
}

static size_t batch_boundary(const ectl_payload *payload, size_t entry) {
    return ectl_min(ectl_ceil_div(entry, ECTL_BATCH) * ECTL_BATCH, payload->count);
}

void ectl_writer_open(ectl_writer *writer, ectl_draft *draft, unsigned number, ectl_range entries) {
    size_t first = batch_boundary(&draft->payload, entries.begin);
    memset(writer, 0, offsetof(ectl_writer, rungs));
    writer->batch.first = first;
    writer->draft = draft;
    writer->number = number;
    writer->passing = first - entries.begin;
    writer->end = batch_boundary(&draft->payload, entries.end);
    if (draft->rounding)
        ectl_rungs_open(&writer->rungs, draft->rounding->ladder);
    draft->touched[number] = (ectl_range){SIZE_MAX, 0};
}

static size_t high_word_of(const ectl_payload *payload, const ectl_batch *batch, size_t i) {
    return ectl_high_bit(payload->low_bits, batch->first + i, batch->index[i]) / 64;
}

static void pack_batch(ectl_writer *writer) {
    ectl_draft *draft = writer->draft;
    const ectl_payload *payload = &draft->payload;
    ectl_batch *batch = &writer->batch;
    draft->kernels->pack_values(payload, draft->rounding, &writer->rungs, batch->first,
                                batch->count, batch->value, draft->target);
    draft->kernels->pack_indices(payload, batch,
                                 draft->target + ectl_lows_from(payload, batch->first),
                                 draft->staged_highs + (size_t)SPACING * writer->number);
    if (draft->touched[writer->number].begin == SIZE_MAX)
        draft->touched[writer->number].begin = high_word_of(payload, batch, 0);
    if (batch->first + batch->count == writer->end)
        draft->touched[writer->number].end = high_word_of(payload, batch, batch->count - 1) + 1;
    batch->first += batch->count;
    batch->count = 0;
}

void ectl_writer_feed(ectl_writer *writer, uint64_t span_begin, ectl_entries entries,
                      size_t count) {
    size_t used = ectl_min(writer->passing, count);
    writer->passing -= used;
    ectl_batch *batch = &writer->batch;
    while (used < count && !ectl_writer_is_full(writer)) {
        size_t wanted = ectl_min(ECTL_BATCH, writer->end - batch->first);
        size_t taken = ectl_min(wanted - batch->count, count - used);
        ectl_entries rest = {entries.values + used, entries.offsets + used};
        writer->draft->kernels->append(batch, span_begin, rest, taken);
        used += taken;
        if (batch->count == wanted)
            pack_batch(writer);
    }
}

bool ectl_writer_is_full(const ectl_writer *writer) {
    return writer->batch.first == writer->end;
}

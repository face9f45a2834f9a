/* From payloads to a message in the host's memory. */
#include "cuda/encoder.cuh"

#include "kernels/checksum.h"

constexpr int THREADS = 256;
constexpr int WORDS = ALIGNMENT / sizeof(uint32_t);

struct alignas(ALIGNMENT) line {
    uint32_t words[WORDS];
};

/* The whole grid takes part. `source` is aligned to a word, and may be read to the end of one. */
INLINE void move_bytes(uint8_t *target, const uint8_t *source, size_t size) {
    const size_t head = ectl_min(size, -(uintptr_t)target % sizeof(uint32_t));
    const size_t words = (size - head) / sizeof(uint32_t);
    const uint32_t *from = (const uint32_t *)source;
    for (size_t i = thread_number(); i < words; i += thread_count())
        ((uint32_t *)(target + head))[i] =
            (uint32_t)((from[i] | (head ? (uint64_t)from[i + 1] << 32 : 0)) >> 8 * head);
    const size_t rest =
        thread_number() < head ? thread_number() : thread_number() + words * sizeof(uint32_t);
    if (rest < size)
        target[rest] = source[rest];
}

static __global__ void assemble(ledger *book, gate unless_refused, ectl_delivery delivery,
                                uint8_t *message, ectl_outcome *outcome) {
    const ectl_payload &wire = book->wire;
    const size_t before = delivery.part > 0 ? book->parts_size[delivery.part % 2] : 0;
    const size_t at = ECTL_HEADER_SIZE + before + ECTL_LABEL_SIZE;
    const size_t slice_size = delivery.slice_length * sizeof(float);
    if (thread_number() == 0) {
        *outcome = {wire, book->alarms};
        book->alarms = 0;
        book->parts_size[(delivery.part + 1) % 2] = before + ECTL_LABEL_SIZE + wire.size;
        book->message_size = at + wire.size + slice_size;
    }
    if (delivery.dense_start || unless_refused.is_closed())
        return;
    const ectl_payload &sent = book->sent.payload;
    EACH (i, SECTIONS) {
        const ectl_range bytes = section_of(wire, i);
        move_bytes(message + at + bytes.begin, sent.data + section_of(sent, i).begin,
                   bytes.end - bytes.begin);
    }
    move_bytes(message + at + wire.size, (const uint8_t *)delivery.slice, slice_size);
}

void add_part(const ectl_encoder *encoder, gate unless_refused, ectl_delivery delivery) {
    const size_t blocks = blocks_for(
        encoder->gpu, delivery.dense_start ? 1 : encoder->message_bound, THREADS * ALIGNMENT);
    launch(encoder->gpu, assemble, blocks, THREADS, encoder->book, unless_refused, delivery,
           encoder->message, &encoder->arrival->parts[delivery.part]);
}

/* The checksum takes the last word as padded with zeros. */
INLINE uint32_t copy_last_line(uint8_t *target, const uint8_t *message, size_t size) {
    uint32_t sum = 0;
    for (size_t at = size / ALIGNMENT * ALIGNMENT; at < size; at += sizeof(uint32_t)) {
        uint32_t word = 0;
        for (size_t i = at; i < ectl_min(at + sizeof word, size); i++)
            word |= (uint32_t)(target[i] = message[i]) << 8 * (i - at);
        sum += mix(word, (uint32_t)(at / sizeof word))[0];
    }
    return sum;
}

static __global__ void copy_and_sum(ledger *book, gate unless_refused, const uint8_t *message,
                                    uint8_t *target, ectl_arrival *arrival) {
    if (unless_refused.is_closed())
        return;
    const size_t size = book->message_size;
    uint32_t sum = thread_number() == 0 ? copy_last_line(target, message, size) : 0;
    for (size_t i = thread_number(); i < size / ALIGNMENT; i += thread_count()) {
        const line held = ((const line *)message)[i];
        ((line *)target)[i] = held;
        EACH (k, WORDS)
            sum += mix(held.words[k], (uint32_t)(i * WORDS + k))[0];
    }
    sum = warp_sum(sum);
    if (threadIdx.x % WARP == 0)
        atomicAdd(&book->checksum, sum);
    if (!is_last_block(&book->arrived, gridDim.x) || threadIdx.x > 0)
        return;
    arrival->size = size;
    arrival->sum = book->checksum;
    book->checksum = 0;
}

/* A few blocks fill the bus, and leave the rest of the GPU to the caller's stream. */
void send_home(const ectl_encoder *encoder, gate unless_refused, uint8_t *target) {
    constexpr int MOST_BLOCKS = 32;
    const size_t blocks = ectl_min(
        blocks_for(encoder->gpu, encoder->message_bound, THREADS * ALIGNMENT), MOST_BLOCKS);
    launch_on(encoder->gpu, encoder->gpu->side, copy_and_sum, blocks, THREADS, encoder->book,
              unless_refused, encoder->message, target, encoder->arrival);
}

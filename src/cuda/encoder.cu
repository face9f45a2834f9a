/* A round of a client: screen, take in, compress, and deliver to the host. */
#include "cuda/encoder.cuh"
#include "cuda/vectors.cuh"

ectl_encoder *create_encoder(ectl_gpu *gpu, const ectl_spec *spec, uint64_t dim, size_t parts,
                             size_t message_bound, uint8_t **outbox) {
    ectl_encoder *encoder = (ectl_encoder *)ectl_allocate(1, sizeof *encoder);
    if (!encoder)
        return nullptr;
    const visit here(gpu);
    encoder->gpu = gpu;
    encoder->largest = spec->family->largest_payload(spec, dim);
    encoder->hold(&encoder->book, 1);
    encoder->hold(&encoder->room, aligned(encoder->largest.size + MOST_SPREADING));
    encoder->hold(&encoder->outbox, message_bound, place::pinned);
    encoder->hold(&encoder->outcomes, parts, place::pinned);
    if (encoder->largest.encoding == ECTL_SPARSE)
        create_shortlist(encoder, spec);
    else if (encoder->largest.encoding == ECTL_TILED)
        create_tiling(encoder, spec);
    *outbox = encoder->outbox;
    if (!encoder->is_short)
        return encoder;
    destroy_encoder(encoder);
    return nullptr;
}

void destroy_encoder(ectl_encoder *encoder) {
    const visit here(encoder->gpu);
    wait_for(encoder->gpu);
    for (size_t i = 0; i < encoder->held_count; i++)
        release(encoder->held[i].where, encoder->held[i].block);
    ectl_release(encoder);
}

ectl_status begin_round(ectl_encoder *encoder, const ectl_input *gradient, size_t array_count,
                        ectl_error *error) {
    const visit here(encoder->gpu);
    encoder->round = encoder->round % INT32_MAX + 1;
    return list_arrays(encoder->gpu, gradient, array_count, error);
}

static void take_in(const ectl_encoder *encoder, ectl_range range, float *e, float *h, float beta,
                    gate unless_refused) {
    const sink into = {range, {{e, -1, false}, {h, beta, true}}, {}, unless_refused};
    if (!e && !h)
        return;
    if (encoder->largest.encoding == ECTL_DENSE)
        pour_floats(encoder->gpu, (const float *)encoder->room + range.begin, range, into);
    else
        pour(encoder->gpu, &encoder->book->sent, encoder->largest, into);
}

void take_in_sent(ectl_encoder *encoder, const ectl_pending *sent, ectl_range range) {
    ectl_gpu *gpu = encoder->gpu;
    const visit here(gpu);
    float *e = sent->e && is_on_gpu(gpu, sent->e) ? sent->e : nullptr;
    float *h = sent->h && is_on_gpu(gpu, sent->h) ? sent->h : nullptr;
    take_in(encoder, range, e, h, sent->beta, {});
    if (gpu->failure)
        return;
    ectl_reader reader;
    ectl_reader_open(&reader, gpu->kernels, &sent->payload);
    ectl_reader_take_in(&reader, range, e ? nullptr : sent->e, h ? nullptr : sent->h, sent->beta);
}

static __global__ void screen(sweep from) {
    screen_span(from);
}

static __global__ void write_dense(sweep from, ectl_payload payload, float *target) {
    if (from.is_called_off())
        return;
    const tile_stripe own = stripe_of_span(blockIdx.x, from.step.dim);
    float v[PER_THREAD];
    read(from, ECTL_ADVANCE, own, v);
    store(target, own, v);
    if (thread_number() == 0) {
        from.book->wire = payload;
        from.book->sent.payload = spread_out(payload, (const uint8_t *)target);
    }
}

/* The grid writes whole aligned words where it can, since each write to the host is a packet. */
INLINE void move_bytes(uint8_t *target, const uint8_t *source, size_t size) {
    struct alignas(ALIGNMENT) word {
        uint8_t bytes[ALIGNMENT];
    };
    const size_t head = ectl_min(size, aligned((uintptr_t)target) - (uintptr_t)target);
    const size_t words = (size - head) / sizeof(word);
    for (size_t i = thread_number(); i < words; i += thread_count()) {
        word held;
        EACH (k, sizeof held)
            held.bytes[k] = source[head + i * sizeof held + k];
        ((word *)(target + head))[i] = held;
    }
    const size_t rest =
        thread_number() < head ? thread_number() : thread_number() + words * sizeof(word);
    if (rest < size)
        target[rest] = source[rest];
}

/* Without an outbox, it only reports. */
static __global__ void deliver(ledger *book, gate unless_refused, ectl_delivery delivery,
                               uint8_t *outbox, ectl_outcome *outcome) {
    const ectl_payload &wire = book->wire;
    const size_t before = delivery.part > 0 ? book->parts_size[delivery.part % 2] : 0;
    if (thread_number() == 0) {
        *outcome = {wire, book->alarms};
        book->alarms = 0;
        book->parts_size[(delivery.part + 1) % 2] = before + ECTL_LABEL_SIZE + wire.size;
    }
    if (!outbox || unless_refused.is_closed())
        return;
    uint8_t *target = outbox + ECTL_HEADER_SIZE + before + ECTL_LABEL_SIZE;
    const ectl_payload &sent = book->sent.payload;
    EACH (i, SECTIONS) {
        const ectl_range bytes = section_of(wire, i);
        move_bytes(target + bytes.begin, sent.data + section_of(sent, i).begin,
                   bytes.end - bytes.begin);
    }
    move_bytes(target + wire.size, (const uint8_t *)delivery.slice,
               delivery.slice_length * sizeof(float));
}

void encode_part(ectl_encoder *encoder, const ectl_step *step, ectl_delivery delivery) {
    ectl_gpu *gpu = encoder->gpu;
    const visit here(gpu);
    const sweep from = {
        *step, arrays_of(gpu), encoder->book, {&encoder->book->refused, encoder->round}};
    const ectl_encoding encoding = delivery.dense_start ? ECTL_DENSE : encoder->largest.encoding;
    const size_t spans = ectl_ceil_div(step->dim, SPAN);
    const bool screens = step->screened && delivery.part == 0;
    const bool screens_later = screens && encoding == ECTL_SPARSE &&
                               encoder->list.sample_size > 0 && !step->sent.e && !step->sent.h;
    if (screens && !screens_later)
        launch(gpu, screen, spans, SPAN_THREADS, from);
    take_in(encoder, {0, step->dim}, step->sent.e, step->sent.h, step->sent.beta,
            from.unless_refused);

    if (encoding == ECTL_SPARSE)
        encode_topk(encoder, from, screens_later);
    else if (encoding == ECTL_TILED)
        encode_tiles(encoder, from);
    else
        launch(gpu, write_dense, spans, SPAN_THREADS, from, ectl_dense_payload(step->dim),
               delivery.dense_start ? step->h : (float *)encoder->room);

    const size_t size =
        delivery.dense_start ? 1 : encoder->largest.size + delivery.slice_length * sizeof(float);
    launch(gpu, deliver, blocks_for(gpu, size, SPAN_THREADS * ALIGNMENT, 2), SPAN_THREADS,
           encoder->book, from.unless_refused, delivery,
           delivery.dense_start ? nullptr : encoder->outbox, encoder->outcomes + delivery.part);
    if (!delivery.dense_start)
        return;
    note(gpu, cudaMemcpyAsync(delivery.dense_start, step->h, step->dim * sizeof(float),
                              cudaMemcpyDeviceToHost, gpu->stream));
    scale_vector(gpu, step->h, 1, step->dim); /* which flushes it, as taking it in would */
}

const ectl_outcome *finish_round(ectl_encoder *encoder) {
    const visit here(encoder->gpu);
    wait_for(encoder->gpu);
    return encoder->outcomes;
}

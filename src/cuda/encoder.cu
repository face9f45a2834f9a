/* A round of a client: screen, take in, compress, and deliver to the host. */
#include "cuda/encoder.cuh"
#include "cuda/panels.cuh"
#include "cuda/vectors.cuh"

ectl_encoder *create_encoder(ectl_gpu *gpu, const ectl_spec *spec, uint64_t dim,
                             size_t message_bound) {
    ectl_encoder *encoder = (ectl_encoder *)ectl_allocate(1, sizeof *encoder);
    if (!encoder)
        return nullptr;
    const visit here(gpu);
    encoder->gpu = gpu;
    encoder->largest = spec->family->largest_payload(spec, dim);
    encoder->hold(&encoder->book, 1);
    encoder->hold(&encoder->room, aligned(encoder->largest.size + MOST_SPREADING));
    encoder->message_bound = message_bound;
    encoder->hold(&encoder->message, aligned(message_bound));
    encoder->hold(&encoder->outbox, message_bound, place::pinned);
    encoder->hold(&encoder->arrival, 1, place::pinned);
    if (encoder->largest.encoding == ECTL_SPARSE)
        create_shortlist(encoder, spec);
    else if (encoder->largest.encoding == ECTL_TILED)
        create_tiling(encoder, spec);
    else if (encoder->largest.encoding == ECTL_LOW_RANK)
        create_factoring(encoder, spec);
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
    else if (encoder->largest.encoding == ECTL_LOW_RANK)
        pour_panels(encoder->gpu, encoder->largest, &encoder->book->sent, into);
    else
        pour(encoder->gpu, &encoder->book->sent, encoder->largest.encoding,
             {0, encoder->largest.count}, into);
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
    else if (encoding == ECTL_LOW_RANK)
        encode_lowrank(encoder, from);
    else
        launch(gpu, write_dense, spans, SPAN_THREADS, from, ectl_dense_payload(step->dim),
               delivery.dense_start ? step->h : (float *)encoder->room);

    add_part(encoder, from.unless_refused, delivery);
    encoder->is_dense_start = delivery.dense_start;
    if (!delivery.dense_start)
        return;
    note(gpu, cudaMemcpyAsync(delivery.dense_start, step->h, step->dim * sizeof(float),
                              cudaMemcpyDeviceToHost, gpu->stream));
    scale_vector(gpu, step->h, 1, step->dim); /* which flushes it, as taking it in would */
}

const ectl_arrival *finish_round(ectl_encoder *encoder, void *wished, const ectl_pending *sent) {
    ectl_gpu *gpu = encoder->gpu;
    const visit here(gpu);
    if (encoder->is_dense_start) {
        wait_for(gpu);
        return encoder->arrival;
    }
    const gate unless_refused = {&encoder->book->refused, encoder->round};
    uint8_t *target = wished && (uintptr_t)wished % ALIGNMENT == 0 && is_pinned(wished)
                          ? (uint8_t *)wished
                          : encoder->outbox;
    hand_over(gpu, gpu->side);
    send_home(encoder, unless_refused, target);
    take_in(encoder, {0, encoder->largest.dim}, sent->e, sent->h, sent->beta, unless_refused);
    note(gpu, cudaStreamSynchronize(gpu->side));
    gpu->ring_used = 0;
    encoder->arrival->bytes = target;
    return encoder->arrival;
}

/* A server's sums. One kernel follows another for each payload, which keeps the CPU's order. */
#include "cuda/panels.cuh"
#include "cuda/vectors.cuh"

constexpr int THREADS = 256;
constexpr int AT_ONCE = 8;

static size_t inflow_length(const ectl_gpu *gpu) {
    return gpu->window_length / 4;
}

/* The ring holds a usual round, with its slices of h, so that the round waits at most once. */
static ectl_status reserve_payloads(ectl_gpu *gpu, size_t largest, size_t total,
                                    ectl_error *error) {
    const size_t most_pinned = (size_t)256 << 20;
    if (reserve(gpu, place::gpu, &gpu->payloads, total) &&
        reserve(gpu, place::pinned, &gpu->ring,
                ectl_max(largest, ectl_min(total + total / 8, most_pinned))))
        return ECTL_OK;
    return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory on cuda:%d for %zu bytes of messages",
                     gpu->device, total);
}

static ectl_status reserve_for_panels(ectl_gpu *gpu, const ectl_payload &payload, size_t count,
                                      ectl_error *error) {
    if (payload.encoding != ECTL_LOW_RANK || reserve_levels(gpu, payload, count))
        return ECTL_OK;
    return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory on cuda:%d", gpu->device);
}

ectl_status reserve_for_sums(ectl_gpu *gpu, const ectl_payload &largest, size_t payloads,
                             ectl_error *error) {
    const size_t most_ahead_of_need = (size_t)1 << 30;
    const visit here(gpu);
    gpu->window = (float *)allocate(gpu, place::gpu, gpu->window_length * sizeof(float));
    gpu->inflow = (float *)allocate(gpu, place::gpu, inflow_length(gpu) * sizeof(float));
    if (!gpu->window || !gpu->inflow)
        return ECTL_FAIL(error, ECTL_NO_MEMORY, "out of memory on cuda:%d", gpu->device);
    ECTL_TRY(reserve_for_panels(gpu, largest, payloads, error));
    const size_t each =
        ectl_max(resident_size(largest), resident_size(ectl_empty_payload(largest.dim))) +
        MOST_SPREADING;
    return reserve_payloads(gpu, each,
                            ectl_min(payloads * each, ectl_max(each, most_ahead_of_need)), error);
}

ectl_status prepare_sum(const ectl_machine *machine, const ectl_message *messages,
                        size_t message_count, const ectl_output *arrays, size_t array_count,
                        ectl_error *error) {
    const visit here(machine->gpu);
    size_t largest = 0;
    size_t total = 0;
    for (const ectl_message *message = messages; message < messages + message_count; message++) {
        for (size_t i = 0; i < message->part_count; i++) {
            const ectl_payload &payload = message->parts[i].payload;
            if (payload.encoding == ECTL_SEEDED)
                return ECTL_FAIL(
                    error, ECTL_FOREIGN,
                    "the message of client %u is from randk, which does not run on a GPU",
                    message->client);
            ECTL_TRY(reserve_for_panels(machine->gpu, payload, message_count * message->part_count,
                                        error));
            largest = ectl_max(largest, resident_size(payload));
            total += resident_size(payload);
        }
    }
    ECTL_TRY(reserve_payloads(machine->gpu, largest, total, error));
    return list_arrays(machine->gpu, arrays, array_count, error);
}

/* The batches that may reach the range. Ranges follow one another, and the cursor with them. */
static ectl_range entries_in(const ectl_gpu *gpu, const ectl_payload &payload, ectl_range range,
                             ectl_cursor *cursor) {
    if (payload.encoding != ECTL_SPARSE || payload.count == 0)
        return {0, 0};
    gpu->kernels->skip_indices(&payload, cursor, range.begin);
    const size_t first = cursor->entry;
    if (range.end == payload.dim)
        return {first, payload.count};
    gpu->kernels->skip_indices(&payload, cursor, range.end);
    /* Skipping goes by the high bits alone, so a whole bucket of low bits may lie below the end. */
    ectl_cursor beyond = *cursor;
    gpu->kernels->skip_indices(&payload, &beyond, range.end + ((size_t)1 << payload.low_bits));
    return {first, ectl_min(beyond.entry + (size_t)2 * ECTL_BATCH, payload.count)};
}

/* A dense payload is as large as the vector, so it is never resident, and flows in by pieces. */
static void pour_any(ectl_gpu *gpu, const ectl_payload &payload, const uint8_t *copy,
                     ectl_cursor *cursor, sink into) {
    if (payload.encoding == ECTL_LOW_RANK) {
        pour_panels(gpu, payload, (const resident *)copy, into);
        return;
    }
    if (payload.encoding != ECTL_DENSE) {
        pour(gpu, (const resident *)copy, payload.encoding,
             entries_in(gpu, payload, into.range, cursor), into);
        return;
    }
    for (size_t at = into.range.begin; at < into.range.end; at += inflow_length(gpu)) {
        const size_t count = ectl_min(inflow_length(gpu), into.range.end - at);
        upload(gpu, gpu->inflow, payload.data + at * sizeof(float), count * sizeof(float));
        pour_floats(gpu, gpu->inflow, {at, at + count}, into);
    }
}

void add_vector(const ectl_machine *machine, const float *source, size_t count, float weight,
                float *target) {
    const visit here(machine->gpu);
    pour_floats(machine->gpu, source, {0, count}, {{0, count}, {{target, weight}}});
}

void add_payload(const ectl_machine *machine, const ectl_payload *payload, ectl_range range,
                 float weight, float *target) {
    ectl_gpu *gpu = machine->gpu;
    const visit here(gpu);
    const ectl_addend alone = {payload, weight};
    ectl_cursor cursor = {0, 0};
    send_payloads(gpu, &alone, 1);
    pour_any(gpu, *payload, gpu->payloads.data, &cursor, {range, {{target, weight}}});
}

/* `window` starts at the range, and comes back zeroed. */
static __global__ void combine(float *window, ectl_range range, outlet to) {
    const size_t at = thread_number() / WARP * WARP * AT_ONCE;
    const stripe<AT_ONCE> in_window(at, range.end - range.begin);
    const float zeros[AT_ONCE] = {};
    float m[AT_ONCE];
    load(window, in_window, m);
    deliver(to, stripe<AT_ONCE>(range.begin + at, range.end), m);
    store(window, in_window, zeros);
}

static void pour_all(ectl_gpu *gpu, const ectl_sum *sum, double factor, sink into) {
    const uint8_t *copy = gpu->payloads.data;
    for (const ectl_addend *each = sum->addends; each < sum->addends + sum->addend_count; each++) {
        into.to[0].factor = (float)(factor * each->weight);
        pour_any(gpu, *each->payload, copy, &sum->readers[each - sum->addends].cursor, into);
        copy += resident_size(*each->payload);
    }
}

void run_sum(const ectl_machine *machine, const ectl_sum *sum) {
    ectl_gpu *gpu = machine->gpu;
    const visit here(gpu);
    send_payloads(gpu, sum->addends, sum->addend_count);
    for (size_t i = 0; i < sum->addend_count; i++)
        sum->readers[i].cursor = {0, 0};
    const outlet to = {sum->h, sum->beta, arrays_of(gpu), sum->factor != nullptr,
                       sum->factor ? *sum->factor : 0};
    const bool by_panels = ectl_sum_is_by_panels(sum);
    if (by_panels && sum_panels(gpu, sum, to))
        return;
    if (!by_panels && ectl_sum_is_direct(sum)) {
        pour_all(gpu, sum, to.factor, {{0, sum->dim}, {}, arrays_of(gpu)});
        return;
    }
    for (uint64_t at = 0; at < sum->dim; at += gpu->window_length) {
        const ectl_range range = {at, ectl_min(at + gpu->window_length, sum->dim)};
        pour_all(gpu, sum, 1, {range, {{gpu->window}}});
        launch(gpu, combine, ectl_ceil_div(range.end - at, (size_t)THREADS * AT_ONCE), THREADS,
               gpu->window, range, to);
    }
}

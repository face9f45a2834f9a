#include "cuda/encoder.cuh"
#include "cuda/vectors.cuh"

static ectl_status status(const ectl_machine *machine, ectl_error *error) {
    return status_of(machine->gpu, error);
}

static void scale(const ectl_machine *machine, float *values, float factor, size_t count) {
    scale_vector(machine->gpu, values, factor, count);
}

static ectl_status open_with_room(ectl_machine *machine, int device, size_t arrays,
                                  const ectl_payload *largest, size_t payloads, ectl_error *error) {
    ECTL_TRY(open_gpu(machine, device, arrays, largest->dim, error));
    return payloads > 0 ? reserve_for_sums(machine->gpu, *largest, payloads, error) : ECTL_OK;
}

const ectl_cuda_backend *ectl_cuda() {
    static const ectl_cuda_backend table = {
        .backend = {.allocate = allocate_vectors,
                    .release = release_vectors,
                    .status = status,
                    .copy = copy_vector,
                    .clear = clear_vector,
                    .scale = scale,
                    .peak = peak_of_array,
                    .add_vector = add_vector,
                    .prepare = prepare_sum,
                    .add_payload = add_payload,
                    .sum = run_sum},
        .open = open_with_room,
        .close = close_gpu,
        .use_stream = use_stream,
        .create_encoder = create_encoder,
        .destroy_encoder = destroy_encoder,
        .begin_round = begin_round,
        .encode = encode_part,
        .finish_round = finish_round,
        .take_in = take_in_sent,
    };
    return &table;
}

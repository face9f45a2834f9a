/* A message's vector, outside any round. */
#include <inttypes.h>

#include "base/status.h"
#include "method/server.h"

static ectl_status open_checked(ectl_bytes bytes, ectl_term *parts, ectl_message *opened,
                                ectl_error *error) {
    const ectl_kernels *kernels = ectl_kernels_named(nullptr);
    ECTL_TRY(ectl_message_open(bytes, parts, ECTL_MAX_REPEATS, opened, error));
    ECTL_TRY(ectl_message_check_whole(bytes, kernels, opened, error));
    return ectl_message_check_values(bytes, kernels, opened, error);
}

ectl_status ectl_message_decode(const void *message, size_t size, uint64_t begin, uint64_t end,
                                float *values, ectl_error *error) {
    const ectl_kernels *kernels = ectl_kernels_named(nullptr);
    ectl_message opened;
    ectl_term parts[ECTL_MAX_REPEATS];
    ECTL_TRY(open_checked((ectl_bytes){message, size}, parts, &opened, error));
    if (begin > end || end > opened.dim)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "%" PRIu64 " to %" PRIu64 " is no range within %" PRIu64 " entries", begin,
                         end, opened.dim);
    const ectl_range range = {begin, end};
    ectl_reader reader;
    ectl_reader_open(&reader, kernels, &parts[0].payload);
    ectl_reader_write(&reader, range, values);
    for (size_t i = 1; i < opened.part_count && parts[i].steers && begin < end; i++)
        ectl_payload_add(kernels, &parts[i].payload, range, 1, values);
    return ECTL_OK;
}

static ectl_status add_message(ectl_machine machine, ectl_bytes message, double factor,
                               const ectl_output *arrays, size_t array_count, ectl_error *error) {
    ectl_message opened;
    ectl_term parts[ECTL_MAX_REPEATS];
    ECTL_TRY(ectl_check_multiple(factor, error));
    ECTL_TRY(open_checked(message, parts, &opened, error));
    ECTL_TRY(
        ectl_layout_check_outputs(&(ectl_layout){.dim = opened.dim}, arrays, array_count, error));
    ECTL_TRY(machine.backend->prepare(&machine, &opened, 1, arrays, array_count, error));
    machine.team = nullptr; /* there is one reader */
    ectl_reader reader;
    for (size_t part = 0; part < opened.part_count && parts[part].steers; part++)
        machine.backend->sum(&machine,
                             &(ectl_sum){.dim = opened.dim,
                                         .addends = &(ectl_addend){&parts[part].payload, 1},
                                         .addend_count = 1,
                                         .factor = &(float){(float)factor},
                                         .arrays = arrays,
                                         .array_count = array_count,
                                         .readers = &reader});
    return machine.backend->status(&machine, error);
}

ectl_status ectl_message_add(const void *message, size_t size, double factor,
                             const ectl_output *arrays, size_t array_count, ectl_error *error) {
    const ectl_machine host = {.kernels = ectl_kernels_named(nullptr), .backend = &ectl_host};
    return add_message(host, (ectl_bytes){message, size}, factor, arrays, array_count, error);
}

ectl_status ectl_server_add_message(ectl_server *server, const void *message, size_t size,
                                    double factor, const ectl_output *arrays, size_t array_count,
                                    ectl_error *error) {
    ECTL_TRY(ectl_server_own_pieces(server, &arrays, &array_count, error));
    return add_message(server->setup.machine, (ectl_bytes){message, size}, factor, arrays,
                       array_count, error);
}

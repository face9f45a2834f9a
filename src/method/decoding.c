/* A message's vector, without a server. */
#include <inttypes.h>

#include "base/status.h"
#include "method/layout.h"
#include "wire/message.h"
#include "wire/reader.h"

static ectl_status open_checked(ectl_bytes bytes, ectl_term *parts, ectl_message *opened,
                                ectl_error *error) {
    const ectl_kernels *kernels = ectl_kernels_named(NULL);
    ECTL_TRY(ectl_message_open(bytes, parts, ECTL_MAX_REPEATS, opened, error));
    ECTL_TRY(ectl_message_check_whole(bytes, kernels, opened, error));
    return ectl_message_check_values(bytes, kernels, opened, error);
}

ectl_status ectl_message_decode(const void *message, size_t size, uint64_t begin, uint64_t end,
                                float *values, ectl_error *error) {
    const ectl_kernels *kernels = ectl_kernels_named(NULL);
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

static void add_to_array(ectl_reader *reader, float factor, ectl_output array, uint64_t begin) {
    if (ectl_is_plain_floats(array)) {
        ectl_reader_add(reader, (ectl_range){begin, begin + array.length}, factor, array.data);
        return;
    }
    _Alignas(64) float values[ECTL_TILE];
    for (uint64_t at = 0; at < array.length; at += ECTL_TILE) {
        const size_t count = ectl_min(ECTL_TILE, array.length - at);
        ectl_reader_write(reader, (ectl_range){begin + at, begin + at + count}, values);
        reader->kernels->add_to_output((char *)array.data + at * ectl_dtype_size(array.dtype),
                                       array.dtype, values, factor, count);
    }
}

ectl_status ectl_message_add(const void *message, size_t size, double factor,
                             const ectl_output *arrays, size_t array_count, ectl_error *error) {
    ectl_message opened;
    ectl_term parts[ECTL_MAX_REPEATS];
    ECTL_TRY(ectl_check_multiple(factor, error));
    ECTL_TRY(open_checked((ectl_bytes){message, size}, parts, &opened, error));
    ECTL_TRY(
        ectl_layout_check_outputs(&(ectl_layout){.dim = opened.dim}, arrays, array_count, error));
    for (size_t part = 0; part < opened.part_count && parts[part].steers; part++) {
        ectl_reader reader;
        ectl_reader_open(&reader, ectl_kernels_named(NULL), &parts[part].payload);
        uint64_t begin = 0;
        for (size_t i = 0; i < array_count; begin += arrays[i++].length)
            if (arrays[i].length > 0)
                add_to_array(&reader, (float)factor, arrays[i], begin);
    }
    return ECTL_OK;
}

/* A message on its own: whatever is accepted is finite, and reads the same in every way. */
#include <float.h>
#include <math.h>

#include "base/basics.h"
#include "scenes.h"

constexpr int WINDOW = 3000;
constexpr int STRETCH = 70;

static bool are_within(float slack, const float *one, const float *other, size_t count) {
    bool same = true;
    for (size_t i = 0; i < count; i++)
        same &= fabsf(one[i] - other[i]) <= slack;
    return same;
}

static void read_in_every_way(const uint8_t *message, ectl_message_info info) {
    /* A vector may be far too long to hold, so the round, which nothing checks, picks a window. */
    const size_t count = smaller(info.dim, WINDOW);
    const uint64_t begin = info.round % (info.dim - count + 1);
    float *window = calloc(count, sizeof *window);
    float *again = calloc(count, sizeof *again);
    REQUIRE(window && again);
    if (ectl_message_decode(message, info.size, begin, begin + count, window, nullptr) == ECTL_OK) {
        REQUIRE(all_finite(window, count));
        const size_t skipped = info.client % count;
        const size_t length = smaller(count - skipped, STRETCH);
        REQUIRE(ectl_message_decode(message, info.size, begin + skipped, begin + skipped + length,
                                    again, nullptr) == ECTL_OK);
        REQUIRE(are_within(0, again, window + skipped, length));
        memset(again, 0, count * sizeof *again);
        const ectl_status added = ectl_message_add(
            message, info.size, 1, &(ectl_output){again, count, ECTL_FP32}, 1, nullptr);
        /* Adding flushes subnormal sums to 0. */
        REQUIRE(count < info.dim ? added != ECTL_OK
                                 : are_within(2 * FLT_MIN, again, window, count));
    }
    free(window);
    free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ectl_message_info info;
    if (ectl_message_inspect(data, size, &info, &(ectl_error){}) != ECTL_OK)
        return 0;
    if (info.size > size) {
        REQUIRE(ectl_message_decode(data, size, 0, 1, &(float){}, nullptr) == ECTL_MALFORMED);
        return 0;
    }
    uint8_t *message = resealed((ectl_bytes){data, info.size});
    read_in_every_way(message, info);
    free(message);
    return 0;
}

static void offer_messages(scene chosen) {
    arena memory = {};
    ectl_client *client = open_client(chosen, 0);
    for (int round = 0; round < 2; round++) {
        const ectl_bytes message = next_message(&memory, client, settings_of(chosen).dim);
        offer_seed(&message, 1);
    }
    ectl_client_destroy(client);
    arena_release(&memory);
}

void make_seeds() {
    for_sample_scenes(offer_messages);
}

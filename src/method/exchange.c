/* How messages travel between many ranks. docs/many-machines.md gives the reasons. */
#include <stdio.h>

#include "base/status.h"
#include "method/setup.h"

constexpr int FEW_BYTES = 1 << 16; /* a round's time is then the network's delay */
/* The least in a slice's message, so that its header hardly counts. */
constexpr int SLICE_BYTES = 2048;
constexpr int DENSE_SLICE_BYTES = 1 << 16;
constexpr int TURN_BYTES = 4096; /* what a second turn of the network is worth */

/* About twice the size of a client's message. */
static void usual_downlink(const ectl_description *uplink, char *spec) {
    if (uplink->factors_matrices) {
        snprintf(spec, ECTL_SPEC_SIZE, "lowrank:%zu", 2 * uplink->message_bytes / sizeof(float));
        return;
    }
    const double bits_per_entry = 10;
    const double share =
        2 * 8 * (double)uplink->message_bytes / bits_per_entry / (double)uplink->dim;
    const unsigned thousandths = (unsigned)ceil(fmin(share, 0.25) * 1e5);
    snprintf(spec, ECTL_SPEC_SIZE, "topk:%u.%03u%%,values=q2", thousandths / 1000,
             thousandths % 1000);
}

/* In slices, a count would be kept in each. */
static bool keeps_a_count(const ectl_description *codec) {
    ectl_spec spec;
    return ectl_spec_parse(codec->compressor, codec->dim, &spec, nullptr) == ECTL_OK &&
           spec.amount.count > 0 && spec.block == 0 && !spec.family->needs_shapes;
}

static bool is(const char *text, const char *word) {
    return strcmp(text, word) == 0;
}

static uint32_t usual_slices(const ectl_settings *settings, const ectl_description *up,
                             const ectl_description *down, uint32_t clients) {
    const bool dense_down = is(down->compressor, "none");
    /* Slices change what a compressor selects, which only a lossy downlink may bring along. */
    if (keeps_a_count(up) || keeps_a_count(down) || (dense_down && !is(up->compressor, "none")))
        return 1;
    const size_t affordable = ectl_min(up->message_bytes, down->message_bytes) /
                              (dense_down ? DENSE_SLICE_BYTES : SLICE_BYTES);
    const size_t most =
        ectl_most_slices(settings, up->dim, up->factors_matrices || down->factors_matrices);
    return (uint32_t)ectl_max(ectl_min(ectl_min(affordable, clients), most), 1);
}

/* By the busier direction of the busiest rank. */
static bool sharding_pays(double up, double down, uint32_t clients, uint32_t slices,
                          uint32_t ranks) {
    const double own_clients = (double)ectl_ceil_div(clients, ranks);
    const double own_share = (double)ectl_ceil_div(slices, ranks) / slices;
    const double gathered = (clients - own_clients) * up;
    const double received = own_share * gathered + (1 - own_share) * down;
    const double sent = (1 - own_share) * own_clients * up + own_share * down * (ranks - 1);
    return fmax(received, sent) + TURN_BYTES < fmax(gathered, own_clients * up * (ranks - 1));
}

ectl_status ectl_plan_exchange(const ectl_settings *settings, uint32_t clients, uint32_t ranks,
                               ectl_exchange *exchange, ectl_error *error) {
    if (!settings || clients == 0 || ranks == 0)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "an exchange needs settings, a client and a rank");
    ectl_settings whole = *settings;
    ectl_description up;
    ECTL_TRY(ectl_describe(&whole, &up, error)); /* for the limits on `slices` */
    whole.slices = whole.slice = 0;
    ECTL_TRY(ectl_describe(&whole, &up, error));

    char usual[ECTL_SPEC_SIZE] = "none";
    const bool automatic = ectl_is_auto(settings->downlink ? settings->downlink : settings->method);
    if (automatic && clients > ECTL_FEW_CLIENTS && clients * up.message_bytes > FEW_BYTES &&
        !is(up.compressor, "none"))
        usual_downlink(&up, usual);
    whole.downlink = settings->downlink && !automatic ? settings->downlink
                     : up.repeats                     ? up.compressor
                                                      : usual;
    whole.receiver = true;
    ectl_description down;
    ECTL_TRY(ectl_describe(&whole, &down, error));

    const bool as_published = up.repeats && !settings->downlink;
    *exchange =
        (ectl_exchange){.slices = settings->slices ? settings->slices
                                  : as_published   ? 1
                                                   : usual_slices(settings, &up, &down, clients)};
    if (exchange->slices == 1 && is(down.compressor, "none"))
        return ECTL_OK;
    memcpy(exchange->downlink, down.compressor, ECTL_SPEC_SIZE);
    exchange->sharded = sharding_pays((double)up.message_bytes, (double)down.message_bytes, clients,
                                      exchange->slices, ranks);
    return ECTL_OK;
}

uint32_t ectl_owner(uint32_t item, uint32_t count, uint32_t ranks) {
    return (uint32_t)((uint64_t)item * ranks / count);
}

uint64_t ectl_first_owned(uint32_t rank, uint64_t count, uint32_t ranks) {
    return count / ranks * rank + ectl_ceil_div(count % ranks * rank, ranks);
}

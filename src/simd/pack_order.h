/* For left-packing by table: byte j of entry `mask` is the number of the mask's j-th set bit. */
#include <stdint.h>

#define PLACE(mask, lane)                                                                          \
    ((((mask) >> (lane)) & 1ULL) * (lane) << 8 * __builtin_popcount((mask) & ((1U << (lane)) - 1)))
#define ORDER_1(m)                                                                                 \
    (PLACE(m, 1) | PLACE(m, 2) | PLACE(m, 3) | PLACE(m, 4) | PLACE(m, 5) | PLACE(m, 6) |           \
     PLACE(m, 7))
#define ORDER_4(m) ORDER_1(m), ORDER_1((m) + 1), ORDER_1((m) + 2), ORDER_1((m) + 3)
#define ORDER_16(m) ORDER_4(m), ORDER_4((m) + 4), ORDER_4((m) + 8), ORDER_4((m) + 12)
#define ORDER_64(m) ORDER_16(m), ORDER_16((m) + 16), ORDER_16((m) + 32), ORDER_16((m) + 48)

static const uint64_t pack_order[256] = {ORDER_64(0U), ORDER_64(64U), ORDER_64(128U),
                                         ORDER_64(192U)};

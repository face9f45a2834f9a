#include "sealing.h"

#include <string.h>

void reseal(uint8_t *data, size_t size) {
    uint32_t sum = 0;
    if (size < sizeof sum)
        return;
    size -= sizeof sum;
    for (size_t at = 0; at < size; at += 4) {
        uint32_t x = 0;
        memcpy(&x, data + at, size - at < 4 ? size - at : 4);
        x = (x ^ (uint32_t)(at / 4) * 0x9e3779b1U) * 0x85ebca6bU;
        x = (x ^ x >> 15) * 0xc2b2ae35U;
        sum += x ^ x >> 16;
    }
    memcpy(data + size, &sum, sizeof sum);
}

#ifndef ECTL_KERNELS_CHECKSUM_H
#define ECTL_KERNELS_CHECKSUM_H

/* One to one in the word, so that any change to a single word changes the sum. */
INLINE vu mix(vu word, vu number) {
    vu x = (word ^ number * 0x9e3779b1U) * 0x85ebca6bU;
    x = (x ^ x >> 15) * 0xc2b2ae35U;
    return x ^ x >> 16;
}

#endif

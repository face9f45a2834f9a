/* Two tables, after two bytes that choose flags. */
#include "data_files.h"

/* The letter @ has none of the bits, so that a file of the corpus can be text. */
static reading flags_of(const uint8_t bits[2]) {
    return (reading){.label = bits[0] & 1   ? "y"
                              : bits[0] & 2 ? "1"
                                            : nullptr,
                     .ignore = bits[0] & 4 ? "2" : nullptr,
                     .categorical = bits[0] & 8 ? "1-2,3" : nullptr,
                     .site = bits[0] & 16 ? "3" : nullptr,
                     .drops_unlabelled = bits[0] & 32,
                     .encoding = bits[0] & 128 ? "UTF-16LE" : nullptr,
                     .decimal = "\0.,\0"[bits[1] & 3],
                     .missing = bits[1] & 4 ? "-9,x" : nullptr,
                     .has_header_rows = bits[1] & 8,
                     .header_rows = bits[1] & 8 ? bits[1] & 3 : 0,
                     .has_skip = bits[1] & 16,
                     .skip = bits[1] >> 4 & 1,
                     .separator = *(bits[1] & 32 ? &SEPARATORS[bits[1] % SEPARATOR_COUNT] : "")};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ectl_bytes input = {data, size};
    uint8_t bits[2];
    take_bytes(&input, bits, sizeof bits);
    const ectl_bytes training = take_part(&input);
    read_both("table.csv", training, input, flags_of(bits));
    return 0;
}

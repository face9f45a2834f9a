/* A .npy array, its labels, and another array. */
#include "data_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const reading how = {.drops_unlabelled = size & 1,
                         .missing = size & 4 ? "x,1" : nullptr,
                         .categorical = size & 2 ? "1" : nullptr};
    read_arrays("X.npy", "y.npy", (ectl_bytes){data, size}, how);
    return 0;
}

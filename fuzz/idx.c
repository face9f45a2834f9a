/* IDX images, their labels, and other images. */
#include "data_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_arrays("some-images", "some-labels", (ectl_bytes){data, size}, (reading){});
    return 0;
}

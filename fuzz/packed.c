/* A file that may be compressed by gzip, bzip2 or xz. */
#include "data_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char zeros[PADDING];
    arena memory = {};
    file_contents file;
    failure why;
    if (read_file(&memory, scratch_file("packed", data, size), &file, &why))
        REQUIRE(memcmp(file.bytes + file.size, zeros, PADDING) == 0 &&
                file.size <= FREE_UNPACKED_BYTES + UNPACKED_BYTES_PER_BYTE * (size + 1));
    else
        REQUIRE(why.exit_code == EXIT_BAD_INPUT);
    arena_release(&memory);
    return 0;
}

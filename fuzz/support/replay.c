/* In the place of libFuzzer, for any compiler: runs the seeds, and the files in the given folder.
 */
#include <glob.h>
#include <stdio.h>

#include "fuzzing.h"

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    LLVMFuzzerInitialize(&argc, &argv);
    arena memory = {};
    glob_t corpus;
    REQUIRE(glob(arena_format(&memory, "%s/*", argv[1]), 0, nullptr, &corpus) == 0);
    for (size_t i = 0; i < corpus.gl_pathc; i++) {
        fprintf(stderr, "%s\n", corpus.gl_pathv[i]);
        const ectl_bytes file = whole_file(&memory, corpus.gl_pathv[i]);
        uint8_t *input = exact_copy(file.data, file.size);
        LLVMFuzzerTestOneInput(input, file.size);
        free(input);
    }
    globfree(&corpus);
    arena_release(&memory);
    return 0;
}

/* Two LIBSVM files. Every number in them is also read by strtod, which must agree. */
#include "data/numbers.h"
#include "data_files.h"

static void compare_numbers(ectl_bytes input) {
    arena memory = {};
    const file_contents text = contents_of(&memory, "", input);
    for (const char *at = text.bytes, *end; at < text.bytes + text.size; at = end ? end : at + 1) {
        double exact;
        double rough;
        if (!(end = scan_number(at, '.', AS_DOUBLE, &exact)))
            continue;
        char *copy = arena_format(&memory, "%.*s", (int)(end - at), at);
        REQUIRE(strtod(copy, &copy) == exact && *copy == '\0');
        REQUIRE(scan_number(at, '.', AS_FLOAT, &rough) == end && (float)rough == (float)exact);
    }
    arena_release(&memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ectl_bytes input = {data, size};
    compare_numbers(input);
    const ectl_bytes training = take_part(&input);
    read_both("rows", training, input, (reading){.has_first_index = size % 8 == 0});
    return 0;
}

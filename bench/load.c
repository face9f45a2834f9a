/* Loads a file as `econtrol train` does before it deals the rows, and prints their number. */
#include "data/load.h"
#include "transport/threads.h"

int main(int argc, char **argv) {
    arena memory = {};
    data_set data;
    failure why = {EXIT_BAD_INPUT, "usage: load FILE"};
    const bool loaded =
        argc == 2 && load_data_set(&memory, argv[1], nullptr, false,
                                   &(reading){.threads = usable_cpus()}, &data, &why);
    if (loaded)
        printf("%zu\n", data.train.rows);
    else
        fprintf(stderr, "%s\n", why.message);
    arena_release(&memory);
    return loaded ? EXIT_DONE : why.exit_code;
}

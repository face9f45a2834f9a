#include "fuzzing.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>

#include "base/basics.h"
#include "model/layer.h"

void fail_property(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

uint8_t *exact_copy(const void *data, size_t size) {
    uint8_t *copy = malloc(larger(size, 1));
    REQUIRE(copy);
    return size > 0 ? memcpy(copy, data, size) : copy;
}

void take_bytes(ectl_bytes *input, void *value, size_t size) {
    const size_t taken = smaller(size, input->size);
    memcpy(memset(value, 0, size), input->data, taken);
    *input = (ectl_bytes){(const uint8_t *)input->data + taken, input->size - taken};
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void remove_scratch_folder() {
    nftw(scratch_folder(), remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder() {
    static char folder[PATH_MAX];
    if (!*folder) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/econtrol-fuzz-XXXXXX", parent ? parent : P_tmpdir);
        REQUIRE(mkdtemp(folder) && atexit(remove_scratch_folder) == 0);
    }
    return folder;
}

static const char *write_file(const char *folder, const char *name, const void *data, size_t size) {
    static char path[PATH_MAX];
    REQUIRE(snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX);
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
    return path;
}

const char *scratch_file(const char *name, const void *data, size_t size) {
    return write_file(scratch_folder(), name, data, size);
}

ectl_bytes whole_file(arena *memory, const char *path) {
    FILE *file = fopen(path, "rb");
    REQUIRE(file && fseek(file, 0, SEEK_END) == 0);
    const size_t size = (size_t)ftell(file);
    uint8_t *data = NEW(memory, uint8_t, size);
    REQUIRE(fseek(file, 0, SEEK_SET) == 0);
    REQUIRE(fread(data, 1, size, file) == size && fclose(file) == 0);
    return (ectl_bytes){data, size};
}

/* libFuzzer takes seeds only as files. A replay has no such folder, and runs them at once. */
void offer_seed(const ectl_bytes *pieces, size_t count) {
    static size_t offered;
    arena memory = {};
    uint8_t *seed = nullptr;
    size_t size = 0;
    for (size_t i = 0; i < count; size += pieces[i++].size) {
        GROW(&memory, seed, size + pieces[i].size);
        memcpy(seed + size, pieces[i].data, pieces[i].size);
    }
    const char *folder = getenv("SEED_FOLDER");
    if (folder)
        write_file(folder, arena_format(&memory, "seed-%zu", offered++), seed, size);
    else
        LLVMFuzzerTestOneInput(seed, size);
    arena_release(&memory);
}

__attribute__((weak)) void make_seeds() {
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    keep_blas_to_one_thread();
    make_seeds();
    return 0;
}

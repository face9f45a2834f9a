/* What a fuzz target defines, and what it can use. docs/hardening.md says how to run one. */
#ifndef FUZZ_FUZZING_H
#define FUZZ_FUZZING_H

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "econtrol.h"

/* The target. It returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Optional: offers valid inputs that the product itself makes, so that they never go stale. */
void make_seeds();
void offer_seed(const ectl_bytes *pieces, size_t count);

int LLVMFuzzerInitialize(int *argc, char ***argv);

/* A property that every input must have. */
#define REQUIRE(condition) ((condition) ? (void)0 : fail_property(#condition, __FILE__, __LINE__))
[[noreturn]] void fail_property(const char *condition, const char *file, int line);

/* A copy to free, with nothing after it for a stray read to land on unseen. */
uint8_t *exact_copy(const void *data, size_t size);

/* Fills a value from the front of the input, with zeros if that runs out. */
void take_bytes(ectl_bytes *input, void *value, size_t size);

/* A folder that lasts until the process ends. */
const char *scratch_folder();

/* Writes a file there, and returns its path, which lasts until the next call. */
const char *scratch_file(const char *name, const void *data, size_t size);

ectl_bytes whole_file(arena *memory, const char *path);

#endif

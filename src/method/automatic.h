/* What `auto` comes to. docs/quality.md has the measurements behind it. */
#ifndef ECTL_METHOD_AUTOMATIC_H
#define ECTL_METHOD_AUTOMATIC_H

#include <string.h>

#include "method/presets.h"

static inline bool ectl_is_auto(const char *name) {
    return !name || strcmp(name, "auto") == 0;
}

typedef char ectl_spec_text[ECTL_SPEC_SIZE];

/* These are for settings that have been measured. The first may write to `room`. */
const char *ectl_chosen_compressor(const ectl_settings *settings, uint64_t dim,
                                   ectl_spec_text room);
const char *ectl_chosen_method(const ectl_settings *settings, uint64_t dim);

/* The best in a hundredth of the fp32 bytes, or in what a small vector needs. */
const char *ectl_hundredth(const ectl_settings *settings, uint64_t dim, ectl_spec_text room);

/* Whether the SPEC is one, and of a compressor that needs the arrays' shapes. It may be NULL. */
bool ectl_needs_shapes(const char *compressor);

#endif

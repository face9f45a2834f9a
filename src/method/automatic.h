/* What `auto` comes to. docs/quality.md has the measurements behind it. */
#ifndef ECTL_METHOD_AUTOMATIC_H
#define ECTL_METHOD_AUTOMATIC_H

#include "econtrol.h"

typedef char ectl_spec_text[ECTL_SPEC_SIZE];

/*
 * Replaces `auto` in the method and the compressor, and sets beta where that belongs to the choice.
 * The settings have been measured, and may come to point at `room`.
 */
void ectl_choose(ectl_settings *settings, uint64_t dim, ectl_spec_text room);

/* The best in a hundredth of the fp32 bytes, or in what a small vector needs. */
const char *ectl_hundredth(const ectl_settings *settings, uint64_t dim, ectl_spec_text room);

/* Whether the SPEC is one, and of a compressor that needs the arrays' shapes. It may be NULL. */
bool ectl_needs_shapes(const char *compressor);

#endif

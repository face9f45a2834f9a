#include "method/automatic.h"

#include <inttypes.h>
#include <stdio.h>

#include "compress/compressor.h"

/* In floats. A hundredth of the vector must also hold the header, and a transport's framing. */
enum { FRAMING = 46, FEWEST = 448 };

enum { NARROWEST = 6 }; /* a narrower matrix has too few factors to leave out */

bool ectl_needs_shapes(const char *compressor) {
    ectl_spec spec;
    return compressor && ectl_spec_parse(compressor, 1, &spec, NULL) == ECTL_OK &&
           spec.family->needs_shapes;
}

static bool is_mostly_matrices(const ectl_settings *settings, uint64_t dim) {
    uint64_t entries = 0;
    for (size_t i = 0; i < settings->array_count; i++) {
        const ectl_matrix matrix = ectl_matrix_of(&settings->arrays[i]);
        if (ectl_min(matrix.rows, matrix.columns) >= NARROWEST)
            entries += matrix.rows * matrix.columns;
    }
    return 2 * entries >= dim;
}

const char *ectl_hundredth(const ectl_settings *settings, uint64_t dim, ectl_spec_text room) {
    const size_t floats = ectl_max(dim / 100, FEWEST + FRAMING) - FRAMING;
    if (dim <= 3 * floats)
        return "topk:100%,values=q8";
    if (is_mostly_matrices(settings, dim)) {
        snprintf(room, ECTL_SPEC_SIZE, "lowrank:%" PRIu64, floats);
        return room;
    }
    /* With its index, a value takes about a third of a float. */
    const size_t tenths = ectl_min(2900 * floats / dim, 1000);
    snprintf(room, ECTL_SPEC_SIZE, "topk:%zu.%zu%%,values=q2", tenths / 10, tenths % 10);
    return room;
}

const char *ectl_chosen_compressor(const ectl_settings *settings, uint64_t dim,
                                   ectl_spec_text room) {
    if (!ectl_is_auto(settings->compressor) || !ectl_is_auto(settings->method))
        return settings->compressor;
    /* It may be a network's, which Top-K serves only with many more bytes. */
    if (settings->array_count == 0)
        return "topk:30%,values=q4";
    return ectl_hundredth(settings, dim, room);
}

/* Factors carry a client's whole difference from the others at once. Top-K needs h for that. */
const char *ectl_chosen_method(const ectl_settings *settings, uint64_t dim) {
    if (!ectl_is_auto(settings->method))
        return settings->method;
    const char *compressor = ectl_chosen_compressor(settings, dim, (ectl_spec_text){0});
    return ectl_needs_shapes(compressor) ? "ec" : "damped";
}

#include "method/automatic.h"

#include <stdio.h>
#include <string.h>

#include "compress/compressor.h"

/* In floats. A hundredth of the vector must also hold the header, and a transport's framing. */
constexpr int FRAMING = 46;
constexpr int FEWEST = 448;

constexpr int GENEROUS = 4096; /* floats that take little more than the network's delay */

constexpr int NARROWEST = 6; /* a narrower matrix has too few factors to leave out */

bool ectl_is_auto(const char *name) {
    return !name || strcmp(name, "auto") == 0;
}

bool ectl_needs_shapes(const char *compressor) {
    ectl_spec spec;
    return compressor && ectl_spec_parse(compressor, 1, &spec, nullptr) == ECTL_OK &&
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
        const size_t granted = settings->generous ? ectl_min(dim / 21 - FRAMING, GENEROUS) : 0;
        snprintf(room, ECTL_SPEC_SIZE, "lowrank:%zu", ectl_max(floats, granted));
        return room;
    }
    /* With its index, a value takes about a third of a float. */
    const size_t tenths = ectl_min(2900 * floats / dim, 1000);
    snprintf(room, ECTL_SPEC_SIZE, "topk:%zu.%zu%%,values=q2", tenths / 10, tenths % 10);
    return room;
}

void ectl_choose(ectl_settings *settings, uint64_t dim, ectl_spec_text room) {
    if (!ectl_is_auto(settings->method))
        return;
    /* A vector without shapes may be a network's, which Top-K serves only with many more bytes. */
    if (ectl_is_auto(settings->compressor))
        settings->compressor =
            settings->array_count > 0 ? ectl_hundredth(settings, dim, room) : "topk:30%,values=q4";
    /* Factors carry a client's whole difference from the others at once. Top-K needs h for that. */
    settings->method = ectl_needs_shapes(settings->compressor) ? "ec" : "damped";
    /* An h that is seldom sampled would hold the run back. */
    if (settings->sampled && settings->beta == ECTL_DEFAULT)
        settings->beta = 0;
}

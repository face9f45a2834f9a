/*
 * The codes of one tile. A full tile is 32 rows of 16, and each column's codes lie end to end in
 * `width` words, so a code costs a shift and an or at any width. A short tile is bit planes, which
 * need no padding.
 */
#include "kernels/planes.h"
#include "kernels/rounding.h"

constexpr int COLUMNS = 16;
constexpr int ROWS = ECTL_TILE / COLUMNS;
constexpr int ROW_BYTES = 4 * COLUMNS;

INLINE vi counted_from(vi codes, int32_t bottom) {
    return vi_max(codes - 2 * bottom, vi_all(0));
}

INLINE void pack_columns(unsigned width, const int32_t *codes, int32_t bottom, uint8_t *target) {
    for (size_t column = 0; column < COLUMNS; column += LANES) {
        uint8_t *words = target + 4 * column;
        vu word = {};
        UNROLL(32)
        for (unsigned row = 0; row < ROWS; row++) {
            vu code =
                (vu)counted_from(vi_load(codes + (size_t)row * COLUMNS + column, LANES), bottom);
            unsigned shift = row * width % 32;
            word |= code << shift;
            if (shift + width >= 32) {
                prefetch(words, PREFETCH_BYTES / 2);
                vi_store(words, (vi)word, LANES);
                words += ROW_BYTES;
                word = shift + width > 32 ? code >> (32 - shift) : vu_all(0);
            }
        }
    }
}

INLINE void unpack_columns(unsigned width, const uint8_t *source, int32_t *codes) {
    for (size_t column = 0; column < COLUMNS; column += LANES) {
        UNROLL(32)
        for (unsigned row = 0; row < ROWS; row++) {
            const uint8_t *words = source + (size_t)(row * width / 32) * ROW_BYTES + 4 * column;
            unsigned shift = row * width % 32;
            if (shift < width)
                prefetch(words, PREFETCH_BYTES / 2);
            vu code = (vu)vi_load(words, LANES) >> shift;
            if (shift + width > 32)
                code |= (vu)vi_load(words + ROW_BYTES, LANES) << (32 - shift);
            vi_store(codes + (size_t)row * COLUMNS + column, (vi)(code & ((1U << width) - 1)),
                     LANES);
        }
    }
}

/* Gives each usual width its own loop, with constant shifts. */
#define BY_WIDTH(function, width, ...)                                                             \
    ((width) == 1   ? function(1, __VA_ARGS__)                                                     \
     : (width) == 2 ? function(2, __VA_ARGS__)                                                     \
     : (width) == 3 ? function(3, __VA_ARGS__)                                                     \
     : (width) == 4 ? function(4, __VA_ARGS__)                                                     \
     : (width) == 5 ? function(5, __VA_ARGS__)                                                     \
     : (width) == 6 ? function(6, __VA_ARGS__)                                                     \
     : (width) == 7 ? function(7, __VA_ARGS__)                                                     \
     : (width) == 8 ? function(8, __VA_ARGS__)                                                     \
                    : function(width, __VA_ARGS__))

/* `codes` has room for a full tile, and is used up. */
ROUTINE void pack_tile(ectl_value_format format, ectl_shape shape, int32_t *codes, size_t count,
                       uint8_t *target) {
    if (shape.width % ECTL_RAW_WIDTH == 0) {
        EACH_VECTOR(shape.width ? count : 0,
                    vi_store(target + 4 * i, vi_load(codes + i, lanes), lanes));
        return;
    }
    const int32_t bottom = ectl_bottom_of(format, shape);
    if (count == ECTL_TILE) {
        BY_WIDTH(pack_columns, shape.width, codes, bottom, target);
        return;
    }
    EACH_VECTOR(count, vi_store(codes + i, counted_from(vi_load(codes + i, lanes), bottom), LANES));
    pack_planes(codes, count, shape.width, target);
}

ROUTINE void unpack_tile(ectl_value_format format, ectl_shape shape, const uint8_t *source,
                         size_t count, ectl_rungs *table, float *values, bool past_cache) {
    const values_target to = {values, past_cache};
    if (shape.width % ECTL_RAW_WIDTH == 0) {
        EACH_VECTOR(count, {
            const vi bits = shape.width ? vi_load(source + 4 * i, lanes) : vi_all(0);
            put_values(to, i, (vf)bits, lanes);
        });
        return;
    }
    SCRATCH(int32_t, codes, ECTL_TILE);
    if (count == ECTL_TILE)
        BY_WIDTH(unpack_columns, shape.width, source, codes);
    else
        unpack_planes(source, count, shape.width, codes);
    if (format == ECTL_VALUES_POWERS)
        values_of_powers(shape, table, codes, count, to);
    else
        values_of_steps(shape, (float)table->ladder.lowest, codes, count, to);
}

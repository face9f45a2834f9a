/* Included once per instruction set, after its vector layer. */
#include "kernels/dense.h"
#include "kernels/index_check.h"
#include "kernels/norms.h"
#include "kernels/panel_encoder.h"
#include "kernels/rule_loops.h"
#include "kernels/select.h"
#include "kernels/subsets.h"
#include "kernels/tiles.h"
#include "kernels/values.h"

#define KERNEL_TABLE(isa)                                                                          \
    {                                                                                              \
        .name = (isa),                                                                             \
        .peak = peak,                                                                              \
        .exceeds = exceeds,                                                                        \
        .add_scaled = add_scaled,                                                                  \
        .scale = scale,                                                                            \
        .checksum = checksum,                                                                      \
        .advance = advance,                                                                        \
        .take_in = take_in,                                                                        \
        .add_entries = add_entries,                                                                \
        .replay = replay,                                                                          \
        .combine = combine,                                                                        \
        .combine_past_cache = combine_past_cache,                                                  \
        .tally = tally,                                                                            \
        .find_cut = find_cut,                                                                      \
        .collect = collect,                                                                        \
        .keep = keep,                                                                              \
        .append = append,                                                                          \
        .pack_indices = pack_indices,                                                              \
        .unpack_indices = unpack_indices,                                                          \
        .skip_indices = skip_indices,                                                              \
        .indices_are_sound = indices_are_sound,                                                    \
        .peak_of_values = peak_of_values,                                                          \
        .pack_values = pack_values,                                                                \
        .unpack_values = unpack_values,                                                            \
        .clear = clear,                                                                            \
        .filter = filter,                                                                          \
        .draw = draw,                                                                              \
        .draw_subsets = draw_subsets,                                                              \
        .norm = norm,                                                                              \
        .round_to_powers = round_to_powers,                                                        \
        .round_to_steps = round_to_steps,                                                          \
        .round_to_signs = round_to_signs,                                                          \
        .add_to_output = add_to_output,                                                            \
        .pack_tile = pack_tile,                                                                    \
        .unpack_tile = unpack_tile,                                                                \
        .read_layer = read_layer,                                                                  \
        .add_product = add_product,                                                                \
        .encode_panel = encode_panel,                                                              \
    }

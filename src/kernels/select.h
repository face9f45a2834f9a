/* Selection by magnitude. */
#include "kernels/kernels.h"

constexpr int PIVOT_SAMPLE = 16;

static ectl_tally tally(const float *values, size_t count, ectl_key key) {
    size_t above = 0;
    size_t reaching = 0;
    EACH_VECTOR(count, {
        vi keys = vf_keys(vf_load(values + i, lanes));
        above += lanes_in(vi_greater(keys, vi_all(key)) & first_lanes(lanes));
        reaching += lanes_in(vi_greater(keys, vi_all(key - 1)) & first_lanes(lanes));
    });
    return (ectl_tally){above, reaching - above};
}

/* Packs the keys on one side of the pivot into `target`, which may be `values`. */
INLINE void keep_side(const float *values, size_t count, ectl_key pivot, bool upper,
                      float *target) {
    EACH_VECTOR(count, {
        vi keys = vf_keys(vf_load(values + i, lanes));
        lanemask wanted = upper ? vi_greater(keys, vi_all(pivot)) : vi_greater(vi_all(pivot), keys);
        wanted &= first_lanes(lanes);
        vi_store(target, vi_left_pack(keys, wanted), LANES);
        target += lanes_in(wanted);
    });
}

/* A key near the `keep`-th largest, erring toward the middle so that the smaller side remains. */
static ectl_key sampled_pivot(const float *values, size_t count, size_t keep) {
    size_t taken = ectl_min(count, PIVOT_SAMPLE);
    size_t stride = count / taken;
    ectl_key sample[PIVOT_SAMPLE];
    for (size_t i = 0; i < PIVOT_SAMPLE; i++)
        sample[i] = i < taken ? ectl_key_of(values[i * stride + stride / 2]) : -1;
    size_t rank = count == taken ? keep - 1 : 2 + (keep - 1) * (PIVOT_SAMPLE - 4) / count;

    /* The smallest key that at most `rank` others exceed. */
    vi inverted = {};
    for (size_t i = 0; i < PIVOT_SAMPLE; i += LANES) {
        vi keys = vi_load(sample + i, LANES);
        vi exceeded_by = {};
        for (size_t other = 0; other < PIVOT_SAMPLE; other++)
            exceeded_by -= sample[other] > keys;
        inverted = vi_max(inverted, (keys ^ ECTL_KEY_MASK) & (exceeded_by <= (int32_t)rank));
    }
    return vi_largest(inverted) ^ ECTL_KEY_MASK;
}

/*
 * The cut that keeps the `keep` largest, for 1 <= keep <= count. This is quickselect. A step that
 * gains little is followed by one that halves the range of keys, which can happen only 31 times,
 * so the time is linear on any input. `scratch` holds count + ECTL_SLACK items.
 */
static ectl_cut find_cut(const float *values, size_t count, size_t keep, float *scratch) {
    ectl_key lowest = 0;
    ectl_key highest = ECTL_KEY_MASK;
    bool halve = false;
    for (;;) {
        ectl_key pivot =
            halve ? lowest + (highest - lowest) / 2 : sampled_pivot(values, count, keep);
        ectl_tally found = tally(values, count, pivot);
        size_t remaining = found.above;
        if (keep <= found.above) {
            keep_side(values, count, pivot, true, scratch);
            lowest = pivot + 1;
        } else if (keep > found.above + found.equal) {
            keep_side(values, count, pivot, false, scratch);
            highest = pivot - 1;
            keep -= found.above + found.equal;
            remaining = count - found.above - found.equal;
        } else {
            return (ectl_cut){pivot, keep - found.above};
        }
        halve = !halve && remaining > count - count / 8;
        count = remaining;
        values = scratch;
    }
}

INLINE size_t collect_vector(const float *values, size_t lanes, ectl_key floor, size_t offset,
                             ectl_entries found, size_t total) {
    const vf x = vf_load(values, lanes);
    const lanemask wanted = vi_greater(vf_keys(x), vi_all(floor));
    vi_store(found.values + total, vi_left_pack((vi)x, wanted), LANES);
    vi_store_16(found.offsets + total, vi_masked_lanes(wanted) + (int32_t)offset);
    return total + lanes_in(wanted);
}

/*
 * Finds the values whose key exceeds `floor`, which is not negative. Returns how many. Most narrow
 * vectors hold none, so in each tile a first loop lists the others.
 */
static size_t collect(const float *values, size_t count, ectl_key floor, size_t first_offset,
                      ectl_entries found, ectl_upcoming upcoming) {
    constexpr int LINE = 16;
    size_t total = 0;
    size_t done = 0;
    while (LANES < LINE && done + LINE <= count) {
        uint32_t starts[ECTL_TILE / LANES];
        size_t listed = 0;
        for (size_t end = ectl_min(done + ECTL_TILE, count); done + LINE <= end; done += LINE) {
            prefetch(upcoming.data, done * upcoming.item_size + PREFETCH_BYTES);
            for (size_t i = 0; i < LINE; i += LANES) {
                const vi keys = vf_keys(vf_load(values + done + i, LANES));
                starts[listed] = (uint32_t)(done + i);
                listed += vi_greater(keys, vi_all(floor)) != 0;
            }
        }
        for (const uint32_t *at = starts; at < starts + listed; at++)
            total = collect_vector(values + *at, LANES, floor, first_offset + *at, found, total);
    }
    EACH_VECTOR(count - done, {
        const size_t at = done + i;
        prefetch(upcoming.data, at * upcoming.item_size + PREFETCH_BYTES);
        total = collect_vector(values + at, lanes, floor, first_offset + at, found, total);
    });
    return total;
}

/* Copies the entries that pass the cut, using up its ties. `to` may be `from`. */
static size_t keep(ectl_entries from, size_t count, ectl_cut *cut, ectl_entries to) {
    size_t total = 0;
    size_t ties = cut->ties;
    const vi key = vi_all(cut->key);
    EACH_VECTOR(count, {
        prefetch(from.values + i, PREFETCH_BYTES);
        prefetch(from.offsets + i, PREFETCH_BYTES / 2);
        vf values = vf_load(from.values + i, lanes);
        vi offsets = vi_load_narrow(from.offsets + i, lanes);
        lanemask wanted = vi_greater(vf_keys(values), key);
        lanemask tied = ~(wanted | vi_greater(key, vf_keys(values))) & first_lanes(lanes);
        for (; tied && ties; tied &= tied - 1, ties--)
            wanted |= tied & -tied;
        vi_store(to.values + total, vi_left_pack((vi)values, wanted), LANES);
        vi_store_16(to.offsets + total, vi_left_pack(offsets, wanted));
        total += lanes_in(wanted);
    });
    cut->ties = ties;
    return total;
}

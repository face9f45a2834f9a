/* A sum on the CPU: a single pass, in which the payloads are added tile by tile. */
#include "device/host_sum.h"

#include "base/past_cache.h"
#include "wire/factors.h"

constexpr int TILE = 8192;

bool ectl_sum_is_direct(const ectl_sum *sum) {
    bool fit = sum->factor && !sum->h;
    for (size_t i = 0; fit && i < sum->array_count; i++)
        fit = sum->arrays[i].dtype == ECTL_FP32 &&
              (uintptr_t)sum->arrays[i].data % sizeof(float) == 0;
    return fit;
}

typedef struct {
    const ectl_kernels *kernels;
    const ectl_sum *sum;
    bool by_panels;
    bool direct;
    bool past_cache;
} summing;

/* `mean_m` comes back zeroed. */
static void deliver(const summing *job, float *mean_m, uint64_t at, void *target, ectl_dtype dtype,
                    size_t count) {
    const ectl_sum *sum = job->sum;
    float *h = sum->h ? sum->h + at : nullptr;
    /* A line that is only partly written past the cache is slow, so short runs go through it. */
    if (job->past_cache && dtype == ECTL_FP32 && count >= TILE / 4 &&
        ectl_suits_past_cache(target)) {
        job->kernels->combine_past_cache(mean_m, h, sum->beta, target, count);
        return;
    }
    if (!sum->factor) {
        job->kernels->combine(mean_m, h, sum->beta, target, dtype, count);
        return;
    }
    alignas(64) float direction[ECTL_TILE];
    for (size_t done = 0; done < count; done += ECTL_TILE) {
        const size_t length = ectl_min(ECTL_TILE, count - done);
        job->kernels->combine(mean_m + done, h ? h + done : nullptr, sum->beta, direction,
                              ECTL_FP32, length);
        job->kernels->add_to_output((char *)target + done * ectl_dtype_size(dtype), dtype,
                                    direction, *sum->factor, length);
    }
}

static void *place_in(const ectl_output *array, uint64_t offset) {
    return (char *)array->data + offset * ectl_dtype_size(array->dtype);
}

static void add_all(const ectl_sum *sum, ectl_reader *readers, ectl_range range, double factor,
                    float *target) {
    for (size_t i = 0; i < sum->addend_count; i++)
        ectl_reader_add(&readers[i], range, (float)(factor * sum->addends[i].weight), target);
}

static ectl_reader *open_readers(const summing *job, ectl_part part) {
    const ectl_sum *sum = job->sum;
    ectl_reader *readers = sum->readers + part.index * sum->addend_count;
    for (size_t i = 0; i < sum->addend_count; i++)
        ectl_reader_open(&readers[i], job->kernels, sum->addends[i].payload);
    return readers;
}

static void sum_share(const summing *job, ectl_part part) {
    const ectl_sum *sum = job->sum;
    ectl_reader *readers = open_readers(job, part);
    ectl_range share = ectl_share(part, sum->dim, TILE);
    alignas(64) float mean_m[TILE];
    memset(mean_m, 0, ectl_min(TILE, share.end - share.begin) * sizeof(float));
    const ectl_output *array = sum->arrays;
    uint64_t array_begin = 0;
    for (uint64_t begin = share.begin; begin < share.end; begin += TILE) {
        uint64_t end = ectl_min(begin + TILE, share.end);
        if (!job->direct)
            add_all(sum, readers, (ectl_range){begin, end}, 1, mean_m);
        for (uint64_t at = begin; at < end;) {
            ECTL_MOVE_TO(array, array_begin, at);
            size_t count = ectl_min(end, array_begin + array->length) - at;
            void *target = place_in(array, at - array_begin);
            if (job->direct)
                add_all(sum, readers, (ectl_range){at, at + count}, *sum->factor, target);
            else
                deliver(job, mean_m + (at - begin), at, target, array->dtype, count);
            at += count;
        }
    }
}

/* A panel's rows are too short for the CPU to foresee the next. */
static void prefetch_row(const void *row, size_t stride, size_t count, ectl_dtype dtype) {
    constexpr int ROWS_AHEAD = 3;
    constexpr int CACHE_LINE = 64;
    const uintptr_t ahead = (uintptr_t)row + ROWS_AHEAD * stride * ectl_dtype_size(dtype);
    for (size_t at = 0; at < count * ectl_dtype_size(dtype) + CACHE_LINE; at += CACHE_LINE)
        __builtin_prefetch((const void *)(ahead + at)); /* NOLINT(*-no-int-to-ptr) */
}

static void sum_panels(const summing *job, ectl_part part) {
    const ectl_sum *sum = job->sum;
    ectl_reader *readers = open_readers(job, part);
    alignas(64) float mean_m[ECTL_PANEL_ENTRIES];
    size_t zeroed = 0;
    const ectl_output *array = sum->arrays;
    uint64_t array_begin = 0;
    const ectl_payload *first = sum->addends->payload;
    const ectl_range numbers = ectl_panels_within(first, ectl_share(part, first->size, 1));
    for (size_t number = numbers.begin; number < numbers.end; number++) {
        ectl_panel panel = ectl_panel_numbered(&readers->walk, number);
        const size_t entries = panel.rows * panel.columns;
        if (entries > zeroed)
            memset(mean_m, 0, (zeroed = entries) * sizeof(float));
        for (size_t i = 0; i < sum->addend_count; i++) {
            panel = ectl_panel_numbered(&readers[i].walk, number);
            ectl_panel_add(job->kernels, sum->addends[i].payload, &panel,
                           (ectl_targets){mean_m, (float)sum->addends[i].weight, nullptr, 0},
                           panel.columns);
        }
        const size_t run = panel.stride == panel.columns ? entries : panel.columns;
        for (size_t done = 0, count; done < entries; done += count) {
            const uint64_t at = panel.first + done / run * panel.stride + done % run;
            ECTL_MOVE_TO(array, array_begin, at);
            count = ectl_min(run - done % run, array_begin + array->length - at);
            void *place = place_in(array, at - array_begin);
            if (run < entries)
                prefetch_row(place, panel.stride, count, array->dtype);
            deliver(job, mean_m + done, at, place, array->dtype, count);
        }
    }
}

/* If not, tiles serve a low-rank payload too, but each decodes the panels that it touches anew. */
bool ectl_sum_is_by_panels(const ectl_sum *sum) {
    for (size_t i = 0; i < sum->addend_count; i++)
        if (sum->addends[i].payload->encoding != ECTL_LOW_RANK ||
            !ectl_panels_match(sum->addends->payload, sum->addends[i].payload))
            return false;
    return sum->addend_count > 0;
}

static void sum_and_finish(void *context, ectl_part part) {
    const summing *job = context;
    (job->by_panels ? sum_panels : sum_share)(job, part);
    if (job->past_cache)
        ectl_finish_past_cache();
}

void ectl_host_sum(const ectl_machine *machine, const ectl_sum *sum) {
    const size_t size = sum->dim * sizeof(float);
    ectl_team_run(machine->team, sum_and_finish,
                  &(summing){.kernels = machine->kernels,
                             .sum = sum,
                             .by_panels = ectl_sum_is_by_panels(sum),
                             .direct = ectl_sum_is_direct(sum),
                             .past_cache = !sum->factor && ectl_pays_past_cache(size)});
}

/* A sum on the CPU: a single pass, in which the payloads are added tile by tile. */
#include "device/host_sum.h"

#include "wire/factors.h"

enum { TILE = 8192 };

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
    bool direct;
} summing;

/* `mean_m` comes back zeroed. */
static void deliver(const summing *job, float *mean_m, uint64_t at, void *target, ectl_dtype dtype,
                    size_t count) {
    const ectl_sum *sum = job->sum;
    float *h = sum->h ? sum->h + at : NULL;
    if (!sum->factor) {
        job->kernels->combine(mean_m, h, sum->beta, target, dtype, count);
        return;
    }
    _Alignas(64) float direction[ECTL_TILE];
    for (size_t done = 0; done < count; done += ECTL_TILE) {
        const size_t length = ectl_min(ECTL_TILE, count - done);
        job->kernels->combine(mean_m + done, h ? h + done : NULL, sum->beta, direction, ECTL_FP32,
                              length);
        job->kernels->add_to_output((char *)target + done * ectl_dtype_size(dtype), dtype,
                                    direction, *sum->factor, length);
    }
}

/* Returns the array that holds the index, and moves `begin` to its start. */
static const ectl_output *array_at(const ectl_output *array, uint64_t *begin, uint64_t index) {
    while (index < *begin)
        *begin -= (--array)->length;
    while (index >= *begin + array->length)
        *begin += array++->length;
    return array;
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

static void sum_share(void *context, ectl_part part) {
    const summing *job = context;
    const ectl_sum *sum = job->sum;
    ectl_reader *readers = open_readers(job, part);
    ectl_range share = ectl_share(part, sum->dim, TILE);
    _Alignas(64) float mean_m[TILE];
    memset(mean_m, 0, ectl_min(TILE, share.end - share.begin) * sizeof(float));
    const ectl_output *array = sum->arrays;
    uint64_t array_begin = 0;
    for (uint64_t begin = share.begin; begin < share.end; begin += TILE) {
        uint64_t end = ectl_min(begin + TILE, share.end);
        if (!job->direct)
            add_all(sum, readers, (ectl_range){begin, end}, 1, mean_m);
        for (uint64_t at = begin; at < end;) {
            array = array_at(array, &array_begin, at);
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

static void sum_panels(void *context, ectl_part part) {
    const summing *job = context;
    const ectl_sum *sum = job->sum;
    ectl_reader *readers = open_readers(job, part);
    _Alignas(64) float mean_m[ECTL_PANEL_ENTRIES];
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
                           (ectl_targets){mean_m, (float)sum->addends[i].weight, NULL, 0},
                           panel.columns);
        }
        const size_t run = panel.stride == panel.columns ? entries : panel.columns;
        for (size_t done = 0, count; done < entries; done += count) {
            const uint64_t at = panel.first + done / run * panel.stride + done % run;
            array = array_at(array, &array_begin, at);
            count = ectl_min(run - done % run, array_begin + array->length - at);
            deliver(job, mean_m + done, at, place_in(array, at - array_begin), array->dtype, count);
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

void ectl_host_sum(const ectl_machine *machine, const ectl_sum *sum) {
    ectl_team_run(machine->team, ectl_sum_is_by_panels(sum) ? sum_panels : sum_share,
                  &(summing){machine->kernels, sum, ectl_sum_is_direct(sum)});
}

/* A sum on the CPU: a single pass, in which the payloads are added tile by tile. */
#include "device/host_sum.h"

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
    while (index >= *begin + array->length)
        *begin += array++->length;
    return array;
}

static void add_all(const ectl_sum *sum, ectl_reader *readers, ectl_range range, double factor,
                    float *target) {
    for (size_t i = 0; i < sum->addend_count; i++)
        ectl_reader_add(&readers[i], range, (float)(factor * sum->addends[i].weight), target);
}

static void sum_share(void *context, ectl_part part) {
    const summing *job = context;
    const ectl_sum *sum = job->sum;
    ectl_reader *readers = sum->readers + part.index * sum->addend_count;
    for (size_t i = 0; i < sum->addend_count; i++)
        ectl_reader_open(&readers[i], job->kernels, sum->addends[i].payload);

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
            void *target = (char *)array->data + (at - array_begin) * ectl_dtype_size(array->dtype);
            if (job->direct)
                add_all(sum, readers, (ectl_range){at, at + count}, *sum->factor, target);
            else
                deliver(job, mean_m + (at - begin), at, target, array->dtype, count);
            at += count;
        }
    }
}

void ectl_host_sum(const ectl_machine *machine, const ectl_sum *sum) {
    ectl_team_run(machine->team, sum_share,
                  &(summing){machine->kernels, sum, ectl_sum_is_direct(sum)});
}

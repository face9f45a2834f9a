#include "method/sweep.h"

void ectl_sweep_open(ectl_sweep *sweep, ectl_step *step, ectl_sweep_mode mode) {
    ectl_reader_open(&sweep->sent, step->machine.kernels, &step->sent.payload);
    sweep->step = step;
    sweep->mode = mode;
    sweep->array = step->gradient;
    sweep->array_begin = 0;
}

/* Other threads may do the same. */
static void raise_alarms(ectl_step *step, unsigned alarms) {
    __atomic_fetch_or(&step->alarms, alarms, __ATOMIC_RELAXED);
}

static float *from(float *vector, uint64_t index) {
    return vector ? vector + index : nullptr;
}

static const void *gradient_at(const ectl_sweep *sweep, uint64_t index) {
    const ectl_input *array = sweep->array;
    return (const char *)array->data + (index - sweep->array_begin) * ectl_dtype_size(array->dtype);
}

static float *copy_of(const float *vector, size_t count, float *room) {
    return vector ? memcpy(room, vector, count * sizeof *vector) : nullptr;
}

/* Passes g through the running means, and returns the last. A frozen array leaves them alone. */
static const float *filter(const ectl_sweep *sweep, ectl_range range, float *room) {
    const ectl_step *step = sweep->step;
    const size_t count = range.end - range.begin;
    const float *filtered = nullptr;
    for (size_t i = 0, at = range.begin; i < step->filters; i++, at += step->dim) {
        float *target = sweep->mode == ECTL_PREVIEW ? room : step->new_means + at;
        if (sweep->mode != ECTL_REPLAY && !sweep->array->frozen)
            step->machine.kernels->filter(i ? filtered : gradient_at(sweep, range.begin),
                                          i ? ECTL_FP32 : sweep->array->dtype, step->means + at,
                                          step->eta, target, count);
        else if (sweep->mode == ECTL_ADVANCE && target != step->means + at)
            copy_of(step->means + at, count, target);
        filtered = target;
    }
    return filtered;
}

static void read_stretch(ectl_sweep *sweep, ectl_range range, void *v) {
    static const float zeros[ECTL_TILE];
    ectl_step *step = sweep->step;
    const ectl_pending *sent = &step->sent;
    const size_t count = range.end - range.begin;
    float *e = from(step->e, range.begin);
    float *h = from(step->h, range.begin);
    float *new_e = from(step->new_e, range.begin);
    alignas(64) float room[2][ECTL_TILE];
    if (sweep->mode == ECTL_PREVIEW) {
        new_e = e = copy_of(e, count, room[0]);
        h = copy_of(h, count, room[1]);
        ectl_reader_take_in(&sweep->sent, range, sent->e ? e : nullptr, sent->h ? h : nullptr,
                            sent->beta);
    } else if (sweep->mode == ECTL_ADVANCE && (sent->e || sent->h)) {
        ectl_reader_take_in(&sweep->sent, range, from(sent->e, range.begin),
                            from(sent->h, range.begin), sent->beta);
    }
    const float *instead = step->without_gradient ? zeros : filter(sweep, range, room[0]);
    if (sweep->array->frozen) {
        memset(v, 0, count * sizeof(float));
        if (new_e != e && sweep->mode != ECTL_REPLAY)
            copy_of(e, count, new_e);
        return;
    }
    const ectl_stretch stretch = {
        .count = count,
        .g = instead ? instead : gradient_at(sweep, range.begin),
        .dtype = instead ? ECTL_FP32 : sweep->array->dtype,
        .screened = step->screened,
        .e = e,
        .h = h,
        .new_e = new_e,
        .v = v,
        .eta = step->eta,
    };
    if (sweep->mode == ECTL_REPLAY) {
        step->machine.kernels->replay(&stretch);
        return;
    }
    unsigned alarms = step->machine.kernels->advance(&stretch);
    alarms &= step->screened ? ECTL_STATE_TOO_LARGE : alarms;
    if (alarms)
        raise_alarms(step, alarms);
}

/* Returns the end of the array that holds the index. */
static uint64_t move_to(ectl_sweep *sweep, uint64_t index) {
    ECTL_MOVE_TO(sweep->array, sweep->array_begin, index);
    return sweep->array_begin + sweep->array->length;
}

void ectl_sweep_read(ectl_sweep *sweep, uint64_t begin, uint64_t end, void *v) {
    for (uint64_t at = begin; at < end;) {
        uint64_t stop = ectl_min(end, move_to(sweep, at));
        size_t count = ectl_min(stop - at, ECTL_TILE);
        read_stretch(sweep, (ectl_range){at, at + count}, (char *)v + (at - begin) * sizeof(float));
        at += count;
    }
}

const float *ectl_sweep_view(ectl_sweep *sweep, uint64_t begin, uint64_t end, float *room) {
    ectl_step *step = sweep->step;
    if (step->e || step->h || move_to(sweep, begin) < end || sweep->array->frozen ||
        sweep->array->dtype != ECTL_FP32 || (uintptr_t)sweep->array->data % sizeof(float) != 0) {
        ectl_sweep_read(sweep, begin, end, room);
        return room;
    }
    const float *g = gradient_at(sweep, begin);
    if (sweep->mode == ECTL_ADVANCE && !step->screened &&
        step->machine.kernels->exceeds(g, end - begin, ECTL_KEY_GRADIENT_LIMIT - 1))
        raise_alarms(step, ECTL_GRADIENT_TOO_LARGE);
    return g;
}

ectl_upcoming ectl_sweep_upcoming(const ectl_sweep *sweep, uint64_t index) {
    if (sweep->array->frozen)
        return (ectl_upcoming){sweep, 0};
    return (ectl_upcoming){gradient_at(sweep, index), ectl_dtype_size(sweep->array->dtype)};
}

void ectl_sweep_prefetch(const ectl_sweep *sweep, uint64_t begin, uint64_t end) {
    const ectl_step *step = sweep->step;
    for (uint64_t at = begin; at < end; at += 64 / sizeof(float)) {
        if (step->e)
            __builtin_prefetch(step->e + at);
        if (step->h)
            __builtin_prefetch(step->h + at);
        if (!sweep->array->frozen && at < sweep->array_begin + sweep->array->length)
            __builtin_prefetch(gradient_at(sweep, at));
    }
}

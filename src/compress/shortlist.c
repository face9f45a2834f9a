#include "compress/shortlist.h"

#include "base/memory.h"
#include "compress/norms.h"
#include "wire/writer.h"

constexpr int CHUNK = 1024;            /* entries filtered at a time */
constexpr int WORTH_SHARING = 1 << 16; /* entries */

bool ectl_shortlist_allocate(ectl_shortlist *list, uint64_t dim, size_t span_length,
                             size_t capacity, unsigned threads) {
    list->dim = dim;
    list->span_length = span_length;
    list->span_count = ectl_ceil_div(dim, span_length);
    list->capacity = capacity;
    list->spans = ectl_allocate(list->span_count, sizeof *list->spans);
    list->entries.values = ectl_allocate(capacity, sizeof(float));
    list->entries.offsets = ectl_allocate(capacity, sizeof(uint16_t));
    list->staged_highs =
        ectl_allocate(ectl_staging_words(dim, capacity, threads), sizeof(uint64_t));
    return list->spans && list->entries.values && list->entries.offsets && list->staged_highs;
}

void ectl_shortlist_release(ectl_shortlist *list) {
    ectl_release(list->spans);
    ectl_release(list->entries.values);
    ectl_release(list->entries.offsets);
    ectl_release(list->staged_highs);
}

ectl_range ectl_span_range(const ectl_shortlist *list, size_t span) {
    size_t begin = span * list->span_length;
    return (ectl_range){begin, ectl_min(begin + list->span_length, list->dim)};
}

void ectl_shortlist_put(ectl_shortlist *list, size_t span, ectl_entries entries, size_t count) {
    size_t at = atomic_fetch_add_explicit(&list->total, count, memory_order_relaxed);
    if (at + count > list->capacity)
        return;
    list->spans[span] = (ectl_range){at, at + count};
    memcpy(list->entries.values + at, entries.values, count * sizeof(float));
    memcpy(list->entries.offsets + at, entries.offsets, count * sizeof(uint16_t));
}

typedef struct {
    ectl_shortlist *list;
    ectl_step *step;
    ectl_sweep_mode mode;
    ectl_cut cut;
} listing;

static void list_share(void *context, ectl_part part) {
    const listing *job = context;
    const ectl_kernels *kernels = job->step->machine.kernels;
    ectl_cut cut = job->cut;
    alignas(64) float room[ECTL_TILE];
    alignas(64) float values[ECTL_SPAN + ECTL_SLACK];
    alignas(64) uint16_t offsets[ECTL_SPAN + ECTL_SLACK];
    const ectl_entries found = {values, offsets};
    ectl_sweep sweep;
    ectl_sweep_open(&sweep, job->step, job->mode);
    ectl_range spans = ectl_share(part, job->list->span_count, 1);
    for (size_t span = spans.begin; span < spans.end; span++) {
        ectl_range range = ectl_span_range(job->list, span);
        ectl_key floor = cut.ties > 0 ? cut.key - 1 : cut.key;
        size_t count = 0;
        for (size_t at = range.begin; at < range.end; at += ECTL_TILE) {
            size_t length = ectl_min(ECTL_TILE, range.end - at);
            const float *v = ectl_sweep_view(&sweep, at, at + length, room);
            count += kernels->collect(v, length, floor, at - range.begin,
                                      (ectl_entries){values + count, offsets + count},
                                      ectl_sweep_upcoming(&sweep, at + length));
        }
        if (cut.ties > 0)
            count = kernels->keep(found, count, &cut, found);
        ectl_shortlist_put(job->list, span, found, count);
    }
}

/* Ties go by index, so they take one thread. */
size_t ectl_shortlist_fill(ectl_shortlist *list, ectl_step *step, ectl_sweep_mode mode,
                           ectl_cut cut) {
    list->total = 0;
    ectl_team_run(cut.ties > 0 ? nullptr : step->machine.team, list_share,
                  &(listing){list, step, mode, cut});
    return list->total;
}

double ectl_shortlist_norm(const ectl_shortlist *list, const ectl_kernels *kernels, ectl_cut cut,
                           double p) {
    float values[ECTL_SPAN + ECTL_SLACK];
    uint16_t offsets[ECTL_SPAN + ECTL_SLACK];
    double norms[2] = {0, 0}; /* so far, and of the next span */
    for (size_t span = 0; span < list->span_count; span++) {
        const ectl_range at = list->spans[span];
        const ectl_entries listed = {list->entries.values + at.begin,
                                     list->entries.offsets + at.begin};
        size_t count =
            kernels->keep(listed, at.end - at.begin, &cut, (ectl_entries){values, offsets});
        norms[1] = kernels->norm(values, count, p);
        norms[0] = ectl_join_norms(norms, 2, p);
    }
    return norms[0];
}

/* A thread's run of spans. Its successor's fields say where it ends. */
typedef struct {
    size_t first_span;
    size_t first_entry;
    size_t ties;
    ectl_tally tally;
} portion;

typedef struct {
    const ectl_shortlist *list;
    ectl_key key;
    ectl_draft draft;
    portion portions[ECTL_MAX_THREADS + 1];
} packing;

static void tally_portion(void *context, ectl_part part) {
    packing *job = context;
    portion *own = &job->portions[part.index];
    ectl_tally sum = {0, 0};
    for (size_t span = own->first_span; span < own[1].first_span; span++) {
        ectl_range at = job->list->spans[span];
        ectl_tally found = job->draft.kernels->tally(job->list->entries.values + at.begin,
                                                     at.end - at.begin, job->key);
        sum = (ectl_tally){sum.above + found.above, sum.equal + found.equal};
    }
    own->tally = sum;
}

/* Gives each thread as many entries to look at, and works out where its output starts. */
static void apportion(packing *job, ectl_team *team) {
    const ectl_shortlist *list = job->list;
    unsigned parts = ectl_team_size(team);
    size_t span = 0;
    size_t passed = 0;
    for (unsigned i = 1; i < parts; i++) {
        for (; passed < list->total * i / parts; span++)
            passed += list->spans[span].end - list->spans[span].begin;
        job->portions[i].first_span = span;
    }
    ectl_team_run(team, tally_portion, job);
    for (unsigned i = 1; i < parts; i++) {
        const portion *before = &job->portions[i - 1];
        size_t ties_used = ectl_min(before->ties, before->tally.equal);
        job->portions[i].ties = before->ties - ties_used;
        job->portions[i].first_entry = before->first_entry + before->tally.above + ties_used;
    }
}

static void pack_portion(void *context, ectl_part part) {
    packing *job = context;
    const ectl_shortlist *list = job->list;
    const portion *own = &job->portions[part.index];
    ectl_cut cut = {job->key, own->ties};
    ectl_writer writer;
    ectl_writer_open(&writer, &job->draft, part.index,
                     (ectl_range){own->first_entry, own[1].first_entry});
    float values[CHUNK + ECTL_SLACK];
    uint16_t offsets[CHUNK + ECTL_SLACK];
    const ectl_entries kept = {values, offsets};
    for (size_t span = own->first_span; !ectl_writer_is_full(&writer); span++) {
        ectl_range range = list->spans[span];
        for (size_t at = range.begin; at < range.end; at += CHUNK) {
            ectl_entries chunk = {list->entries.values + at, list->entries.offsets + at};
            size_t count =
                job->draft.kernels->keep(chunk, ectl_min(CHUNK, range.end - at), &cut, kept);
            ectl_writer_feed(&writer, span * list->span_length, kept, count);
        }
    }
}

ectl_payload ectl_shortlist_pack(const ectl_shortlist *list, const ectl_step *step, ectl_cut cut,
                                 ectl_payload payload, const ectl_rounding *rounding,
                                 uint8_t *target) {
    if (payload.count == 0)
        return payload;
    const ectl_machine machine = step->machine;
    ectl_team *team = list->total >= WORTH_SHARING ? machine.team : nullptr;
    unsigned parts = ectl_team_size(team);
    packing job;
    job.list = list;
    job.key = cut.key;
    job.draft = (ectl_draft){.kernels = machine.kernels,
                             .payload = payload,
                             .rounding = rounding,
                             .target = target,
                             .staged_highs = list->staged_highs,
                             .writers = parts};
    job.portions[0] = (portion){.ties = cut.ties};
    job.portions[parts] = (portion){.first_span = list->span_count, .first_entry = payload.count};
    if (parts > 1)
        apportion(&job, team);
    ectl_draft_begin(&job.draft);
    ectl_team_run(team, pack_portion, &job);
    ectl_draft_finish(&job.draft);
    return job.draft.payload;
}

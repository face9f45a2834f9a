#include "data/csv_ahead.h"

#include "transport/threads.h"

constexpr size_t STRETCH_BYTES = 1 << 19;
constexpr size_t SETTLING_BYTES = 1 << 16; /* in which most types and words come up */
constexpr size_t MOST_THREADS = 8;         /* more would wait for the one reader */

typedef struct {
    const char *start;
    const char *next;
    size_t first_pending;
    size_t pending_count;
} skimmed_line;

typedef struct skimmed_stretch {
    alignas(64) arena memory;
    csv_skim skim;
    sheet rows; /* the reader's, but with cells and labels of its own */
    skimmed_line *lines;
    pending_cell *pending;
    size_t passed; /* lines that the reader is done with */
} skimmed_stretch;

csv_ahead csv_ahead_open(arena *memory, const char *body, const char *end, size_t threads) {
    const size_t count = smaller(threads, MOST_THREADS);
    if (count < 2 || (size_t)(end - body) < 2 * STRETCH_BYTES)
        return (csv_ahead){.end = end, .reach = end};
    return (csv_ahead){end, body + SETTLING_BYTES, NEW(memory, skimmed_stretch, count), count, 0};
}

void csv_ahead_close(csv_ahead *ahead) {
    for (size_t i = 0; i < ahead->count; i++)
        arena_release(&ahead->stretches[i].memory);
}

typedef struct {
    const csv_ahead *ahead;
    const csv_skim *like;
    const sheet *cells;
    char decimal;
    const char *begin;
} skimming;

static void keep_line(skimmed_stretch *own, skimmed_line line) {
    GROW(&own->memory, own->pending, line.first_pending + line.pending_count + 1);
    memcpy(own->pending + line.first_pending, own->skim.pending,
           line.pending_count * sizeof *own->pending);
    GROW(&own->memory, own->lines, own->rows.rows + 1)[own->rows.rows] = line;
    own->rows.rows++;
}

static void skim_stretch(const skimming *job, skimmed_stretch *own, const char *at,
                         const char *end) {
    const size_t width = job->cells->own.column_count;
    sheet *rows = &own->rows;
    *rows = (sheet){.own = job->cells->own, .cells = rows->cells, .labels = rows->labels};
    own->passed = 0;
    if (!own->skim.pending)
        own->skim =
            csv_skim_open(&own->memory, width, job->like->separator, job->like->takes_numbers);
    while (at > job->begin && at < end && !ends_line(at[-1]))
        at++;
    for (size_t pending = 0; at < end && *at;) {
        GROW(&own->memory, rows->cells, (rows->rows + 1) * width);
        GROW(&own->memory, rows->labels, rows->rows + 1)[rows->rows] = NAN;
        text_place place = {at, 0};
        csv_skim_line(&own->skim, rows, job->decimal, &place);
        const bool is_whole = own->skim.columns == width;
        if (is_whole && !own->skim.is_blank) {
            keep_line(own, (skimmed_line){at, place.at, pending, own->skim.pending_count});
            pending += own->skim.pending_count;
        }
        at = is_whole ? place.at : next_line(place.at);
    }
}

static void skim_shares(void *context, const worker *self) {
    const skimming *job = context;
    const csv_ahead *ahead = job->ahead;
    const size_t size = (size_t)(ahead->reach - job->begin);
    for (size_t i = self->number; i < ahead->count; i += self->count)
        skim_stretch(job, &ahead->stretches[i], job->begin + size * i / ahead->count,
                     job->begin + size * (i + 1) / ahead->count);
}

/* The stretch whose next line starts there, if any. */
static skimmed_stretch *stretch_at(csv_ahead *ahead, const char *at) {
    for (; ahead->current < ahead->count; ahead->current++) {
        skimmed_stretch *own = &ahead->stretches[ahead->current];
        while (own->passed < own->rows.rows && own->lines[own->passed].start < at)
            own->passed++;
        if (own->passed < own->rows.rows)
            return own->lines[own->passed].start == at ? own : nullptr;
    }
    return nullptr;
}

bool csv_ahead_take(csv_ahead *ahead, csv_skim *skim, const sheet *cells, char decimal,
                    text_place *place) {
    if (place->at >= ahead->reach) {
        const size_t left = (size_t)(ahead->end - place->at);
        ahead->reach = place->at + smaller(left, ahead->count * STRETCH_BYTES);
        ahead->current = 0;
        run_workers(ahead->count, skim_shares, &(skimming){ahead, skim, cells, decimal, place->at});
    }
    const skimmed_stretch *own = stretch_at(ahead, place->at);
    if (!own)
        return false;
    const skimmed_line *line = &own->lines[own->passed];
    skim->columns = cells->own.column_count;
    skim->is_blank = false;
    skim->pending_count = line->pending_count;
    memcpy(skim->pending, own->pending + line->first_pending,
           line->pending_count * sizeof *skim->pending);
    memcpy(cells_of_row(cells, cells->rows), cells_of_row(&own->rows, own->passed),
           skim->columns * sizeof(sheet_cell));
    cells->labels[cells->rows] = own->rows.labels[own->passed];
    *place = (text_place){line->next, place->line + 1};
    return true;
}

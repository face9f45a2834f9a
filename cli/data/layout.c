#include "data/layout.h"

constexpr int FEWEST_SAMPLED = 16;
constexpr int MOST_SAMPLED = 256;
constexpr int MOST_SAMPLED_BYTES = 1 << 20;

/* The first rows that are not blank, as one separator cuts them. */
typedef struct {
    arena memory;
    char separator;
    csv_row *rows;
    size_t count;
    text_place end;
    size_t cells;   /* in most rows */
    size_t support; /* for that number */
} sample_rows;

typedef struct {
    const char *path;
    const reading *how;
    const cell_rules *rules;
    const schema *like;
    sample_rows sample;
    size_t width;
} inspection;

static void count_votes(sample_rows *sample) {
    sample->cells = 1;
    for (const csv_row *row = sample->rows; row < sample->rows + sample->count; row++) {
        size_t support = 0;
        for (const csv_row *other = sample->rows; other < sample->rows + sample->count; other++)
            support += other->count != row->count ? 0 : other->has_stray_quotes ? 1 : 2;
        if (row->count > 1 && support >= sample->support) {
            sample->cells = row->count;
            sample->support = support;
        }
    }
}

static void take_sample(const char *path, text_place start, char separator, sample_rows *sample) {
    *sample = (sample_rows){.separator = separator, .end = start};
    sample->rows = NEW(&sample->memory, csv_row, MOST_SAMPLED);
    csv_cursor cursor = csv_cursor_open(&sample->memory, path, start, separator);
    failure unused;
    while (*sample->end.at && sample->count < MOST_SAMPLED &&
           (sample->count < FEWEST_SAMPLED || sample->end.at - start.at < MOST_SAMPLED_BYTES)) {
        if (!csv_cursor_advance(&cursor, &unused))
            break; /* reading the rows will meet the fault again, and report it */
        sample->end = cursor.next;
        if (cursor.row.width > 0) {
            sample->rows[sample->count++] = cursor.row;
            cursor.row = (csv_row){};
        }
    }
    csv_cursor_close(&cursor);
    count_votes(sample);
}

static bool holds_number(const inspection *job, const csv_row *row, size_t column) {
    const unsigned kind = read_cell(job->rules, cell_of(row, column), AS_FLOAT).kind;
    return kind == NUMBER_CELL || kind == GROUPED_CELL;
}

static bool holds_text(const inspection *job, const csv_row *row, size_t column) {
    return read_cell(job->rules, cell_of(row, column), AS_FLOAT).kind == TEXT_CELL;
}

/* As in "1,5;a", which commas cut as evenly as the semicolons do. */
static bool commas_are_in_numbers(const inspection *job) {
    const sample_rows *sample = &job->sample;
    if (sample->support <= sample->count)
        return false;
    const csv_row *last = &sample->rows[sample->count - 1];
    for (size_t i = 0; i < last->width; i++)
        if (strchr(cell_of(last, i), ',') && holds_text(job, last, i))
            return false;
    return true;
}

/* The one that cuts the most rows alike. Spaces also part words, so they must do far better. */
static void choose_separator(arena *memory, inspection *job, text_place start) {
    const char given[] = {job->how->separator, '\0'};
    for (const char *each = *given ? given : SEPARATORS; *each; each++) {
        if (*each == ',' && commas_are_in_numbers(job))
            continue;
        sample_rows sample;
        take_sample(job->path, start, *each, &sample);
        const size_t to_beat = job->sample.support * (*each == ' ' ? 4 : 1);
        if (job->sample.separator && sample.support <= to_beat) {
            arena_release(&sample.memory);
            continue;
        }
        arena_release(memory);
        arena_absorb(memory, &sample.memory);
        job->sample = sample;
    }
}

static size_t width_of(const sample_rows *sample) {
    size_t width = 1;
    for (const csv_row *row = sample->rows; row < sample->rows + sample->count; row++)
        if (row->count == sample->cells)
            width = larger(width, row->width);
    return width;
}

static bool has_numbers(const inspection *job, const csv_row *row) {
    for (size_t i = 0; i < row->width; i++)
        if (holds_number(job, row, i))
            return true;
    return false;
}

static bool fits_table(const inspection *job, const csv_row *row) {
    return row->count >= job->width && row->width <= job->width;
}

static size_t filled_cells(const csv_row *row) {
    size_t filled = 0;
    for (size_t i = 0; i < row->width; i++)
        filled += *cell_of(row, i) != '\0';
    return filled;
}

/* Spreadsheets pad a title with empty cells. */
static bool could_be_title(const inspection *job, const csv_row *row) {
    return !holds_number(job, row, 0) &&
           (!fits_table(job, row) || (*cell_of(row, 0) && 2 * filled_cells(row) <= job->width));
}

/* Of a row's cells that stand above numbers, how many are text and how many numbers. */
typedef struct {
    size_t texts;
    size_t numbers;
} contrast;

static contrast contrast_of(const inspection *job, size_t first) {
    const sample_rows *sample = &job->sample;
    contrast found = {0, 0};
    for (size_t column = 0; column < smaller(job->width, sample->rows[first].width); column++) {
        ptrdiff_t lead = 0; /* of numbers over text */
        bool any = false;
        for (size_t i = first + 1; i < smaller(sample->count, first + FEWEST_SAMPLED); i++) {
            const bool number = holds_number(job, &sample->rows[i], column);
            any |= number;
            lead += number ? 1 : -holds_text(job, &sample->rows[i], column);
        }
        if (any && lead >= 0) {
            found.texts += holds_text(job, &sample->rows[first], column);
            found.numbers += holds_number(job, &sample->rows[first], column);
        }
    }
    return found;
}

/* 0, 1, 2 and so on, as pandas names columns by default. */
static bool counts_columns(const inspection *job, const csv_row *row) {
    const size_t first = *cell_of(row, 0) == '\0';
    size_t i = first;
    while (i < row->width && strcmp(cell_of(row, i), numeral_of((double)(i - first)).text) == 0)
        i++;
    return i - first >= 3 && i + 1 >= job->width;
}

static bool recurs_below(const sample_rows *sample, size_t first) {
    const csv_row *row = &sample->rows[first];
    for (const csv_row *below = row + 1; below < sample->rows + sample->count; below++)
        for (size_t i = 0; i < smaller(row->width, below->width); i++)
            if (*cell_of(row, i) && strcmp(cell_of(row, i), cell_of(below, i)) == 0)
                return true;
    return false;
}

/* Whether it has a word that is known as a column's name. */
static bool names_a_column(const inspection *job, const csv_row *row) {
    arena working = {};
    vocabulary names = {};
    if (job->how->label)
        add_word(&working, &names, job->how->label);
    for (size_t i = 0; job->like && i < job->like->column_count; i++)
        if (job->like->columns[i].name)
            add_word(&working, &names, job->like->columns[i].name);
    bool found = false;
    for (size_t i = 0; i < row->width && !found; i++)
        found = has_word(&names, cell_of(row, i)) && holds_text(job, row, i);
    arena_release(&working);
    return found;
}

static bool has_known_category(const schema *like, const csv_row *row) {
    for (size_t i = 0; i < smaller(row->width, like->column_count); i++)
        if (has_word(&like->columns[i].words, cell_of(row, i)))
            return true;
    return false;
}

typedef enum { DATA_ROW, HEADER_ROW, EITHER_ROW } row_kind;

static row_kind kind_of_first(const inspection *job, size_t first) {
    const csv_row *row = &job->sample.rows[first];
    const contrast found = contrast_of(job, first);
    if (found.numbers > 0 && (found.texts > 0 || counts_columns(job, row)))
        return names_a_column(job, row) ? HEADER_ROW : EITHER_ROW;
    if (found.numbers > 0 || found.texts > 0)
        return found.texts > 0 ? HEADER_ROW : DATA_ROW;

    /* There are no numbers below to tell by. */
    if (has_numbers(job, row) || recurs_below(&job->sample, first) ||
        (job->like && has_known_category(job->like, row)))
        return DATA_ROW;
    const size_t rows = job->sample.count - first;
    return names_a_column(job, row) || rows >= FEWEST_SAMPLED || (rows == 1 && !job->like)
               ? HEADER_ROW
               : EITHER_ROW;
}

static bool count_header_rows(const inspection *job, size_t first, size_t *count, failure *why) {
    const csv_row *row = &job->sample.rows[first];
    const row_kind kind = kind_of_first(job, first);
    if (kind == EITHER_ROW)
        return REFUSE(why,
                      "%s, line %zu: this could be a header or a row of data; give --header 1 or "
                      "--header 0",
                      job->path, row->start.line);
    *count = kind == HEADER_ROW;
    if (kind == DATA_ROW || first + 1 == job->sample.count || has_numbers(job, row + 1))
        return true;
    return contrast_of(job, first + 1).texts == 0 ||
           REFUSE(why,
                  "%s, line %zu: this looks like a second header; give --header 2 if line %zu has "
                  "the names, or --skip %zu if this one has",
                  job->path, row[1].start.line, row->start.line, row[1].start.line - 1);
}

/* Without a header below it, what could be a row of data is one. */
static size_t safe_title_rows(const inspection *job, size_t most) {
    size_t count = 0;
    for (const csv_row *row = job->sample.rows; count < most; row++, count++)
        if (has_numbers(job, row) || (fits_table(job, row) && filled_cells(row) > 1))
            break;
    return count;
}

bool find_layout(arena *memory, const file_contents *file, const reading *how,
                 const cell_rules *rules, const schema *like, table_layout *layout, failure *why) {
    text_place start = {file->bytes, 1};
    for (; start.line <= how->skip && *start.at; start.line++)
        start.at = next_line(start.at);
    inspection job = {.path = file->path, .how = how, .rules = rules, .like = like};
    arena kept = {};
    choose_separator(&kept, &job, start);
    arena_absorb(memory, &kept);
    const sample_rows *sample = &job.sample;
    job.width = width_of(sample);

    size_t title = 0;
    while (!how->has_skip && title + 1 < sample->count &&
           could_be_title(&job, sample->rows + title))
        title++;
    size_t headers = how->header_rows;
    if (!how->has_header_rows && title < sample->count &&
        !count_header_rows(&job, title, &headers, why))
        return false;
    title = headers == 0 ? safe_title_rows(&job, title) : title;
    /* Without names, only the training data tells missing cells from spare separators. */
    if (like && headers == 0 && sample->cells <= like->column_count)
        job.width = sample->cells;
    *layout = (table_layout){
        .separator = sample->separator,
        .width = job.width,
        .title_lines = title > 0 ? sample->rows[title - 1].start.line : start.line - 1,
        .header = headers > 0 && title < sample->count ? &sample->rows[title] : nullptr,
        .body =
            title + headers < sample->count ? sample->rows[title + headers].start : sample->end};
    return true;
}

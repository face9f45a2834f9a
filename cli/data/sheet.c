#include "data/sheet.h"

#include <jansson.h>
#include <strings.h>

#include "data/numbers.h"

bool check_utf8(const char *text, const char *path, size_t line, failure *why) {
    json_t *valid = json_string(text);
    json_decref(valid);
    return valid || REFUSE(why,
                           "%s, line %zu: the text is not UTF-8; give --encoding, such as "
                           "windows-1252",
                           path, line);
}

bool sheet_begin_row(sheet *cells, size_t line, failure *why) {
    if (cells->rows == MAX_ROWS)
        return REFUSE(why, "%s has more than the limit of %d rows", cells->own.path, MAX_ROWS);
    cells->line = line;
    GROW(cells->memory, cells->cells, (cells->rows + 1) * cells->own.column_count);
    GROW(cells->memory, cells->labels, cells->rows + 1)[cells->rows] = NAN;
    return true;
}

/* The first value settles a column's type. Its cells so far were missing numbers. */
static void settle_type(sheet *cells, size_t column, column_type type) {
    cells->own.columns[column].type = type;
    cells->tallies[column].first_line = cells->line;
    for (size_t row = 0; type == WORDS && row < cells->rows; row++)
        cells_of_row(cells, row)[column].word = NO_WORD;
}

static bool refuse_mixture(const sheet *cells, size_t column, const char *word, size_t word_line,
                           size_t number_line, failure *why) {
    const schema *own = &cells->own;
    if (cells->tallies[column].is_declared)
        return REFUSE(why,
                      "%s, line %zu: '%.40s' in %s is no number, and the training data has numbers "
                      "there; if it marks a missing value, list it in --missing",
                      own->path, word_line, word, title_of(own, column).text);
    const column_title flag = reference_to(own, column);
    return REFUSE(why,
                  "%s, line %zu: '%.40s' in %s is no number, though line %zu has one there; if it "
                  "marks a missing value, list it in --missing, or else give --categorical %s or "
                  "--ignore %s",
                  own->path, word_line, word, title_of(own, column).text, number_line, flag.text,
                  flag.text);
}

bool sheet_put_number(sheet *cells, size_t column, double value, failure *why) {
    const table_column *kind = &cells->own.columns[column];
    if (kind->type == WORDS)
        return refuse_mixture(cells, column, word_at(&kind->words, 0),
                              cells->tallies[column].first_line, cells->line, why);
    if (!sheet_try_number(cells, column, value))
        return REFUSE(why, "%s, %s %zu: %g in %s is no finite float; rescale it, or --ignore %s",
                      cells->own.path, cells->unit, cells->line, value,
                      title_of(&cells->own, column).text, reference_to(&cells->own, column).text);
    if (kind->type == NO_VALUES)
        settle_type(cells, column, NUMBERS);
    return true;
}

bool sheet_put_word(sheet *cells, size_t column, const char *word, failure *why) {
    table_column *kind = &cells->own.columns[column];
    column_tally *tally = &cells->tallies[column];
    if (kind->type == NUMBERS)
        return refuse_mixture(cells, column, word, cells->line, tally->first_line, why);
    if (kind->type == NO_VALUES)
        settle_type(cells, column, WORDS);
    const size_t known = kind->words.count;
    const size_t number = add_word(cells->memory, &kind->words, word);
    cells_of_row(cells, cells->rows)[column].word = (uint32_t)number;
    if (number < known)
        return true;
    GROW(cells->memory, tally->word_lines, known + 1)[known] = cells->line;
    return check_utf8(word, cells->own.path, cells->line, why);
}

bool sheet_put_missing(sheet *cells, size_t column, failure *why) {
    const table_column *kind = &cells->own.columns[column];
    if (kind->role == SITE_COLUMN)
        return REFUSE(why,
                      "%s, %s %zu: %s names no site; fill it in, or if that is a site's name, give "
                      "--missing without it",
                      cells->own.path, cells->unit, cells->line,
                      title_of(&cells->own, column).text);
    cells->tallies[column].missing++;
    cells_of_row(cells, cells->rows)[column] =
        kind->type == WORDS ? (sheet_cell){.word = NO_WORD} : (sheet_cell){.number = NAN};
    return true;
}

bool sheet_drop_row(sheet *cells, failure *why) {
    if (cells->dropped++ == 0)
        cells->first_dropped_line = cells->line;
    return cells->how->drops_unlabelled ||
           REFUSE(why,
                  "%s, %s %zu: the label in %s is missing; give --drop-unlabelled to leave such "
                  "rows out, --label for another column, or --missing to say which words mean that",
                  cells->own.path, cells->unit, cells->line,
                  title_of(&cells->own, cells->own.label).text);
}

/* As dates do, and amounts with a unit or a currency. */
static bool all_start_with_numbers(const vocabulary *words) {
    for (size_t i = 0; i < words->count; i++) {
        const char *word = word_at(words, i);
        if (!is_digit(word[strspn(word, "+-(<>~ $\u20ac\u00a3\u00a5")]))
            return false;
    }
    return true;
}

static bool is_total(const char *word) {
    return !strcasecmp(word, "total") || !strcasecmp(word, "sum") ||
           !strcasecmp(word, "grand total");
}

static size_t first_row_with(const sheet *cells, size_t column, size_t word) {
    size_t row = 0;
    while (row < cells->rows && cells_of_row(cells, row)[column].word != word)
        row++;
    return row;
}

static bool check_categories(const sheet *cells, size_t column, failure *why) {
    const schema *own = &cells->own;
    const vocabulary *words = &own->columns[column].words;
    const column_tally *tally = &cells->tallies[column];
    const size_t last = words->count - 1;
    const char *fault = nullptr;
    if (words->count > FEW_WORDS && all_start_with_numbers(words))
        fault = "is no plain number, and the column has many such";
    else if (words->count > FEW_WORDS && 10 * words->count > 9 * (cells->rows - tally->missing))
        fault = "looks like a name or an id, as nearly every row has its own";
    else if (is_total(word_at(words, last)) &&
             first_row_with(cells, column, last) + 1 == cells->rows)
        return REFUSE(why,
                      "%s, line %zu: this looks like a row of totals; remove it, or give "
                      "--categorical %s if it is data",
                      own->path, tally->word_lines[last], reference_to(own, column).text);
    return !fault ||
           REFUSE(why,
                  "%s, line %zu: '%.40s' in %s %s; give --ignore %s, or --categorical %s for its "
                  "%zu categories",
                  own->path, tally->first_line, word_at(words, 0), title_of(own, column).text,
                  fault, reference_to(own, column).text, reference_to(own, column).text,
                  words->count);
}

bool sheet_close(const sheet *cells, failure *why) {
    if (cells->rows == 0)
        return REFUSE(why, "%s has no rows%s", cells->own.path,
                      cells->dropped ? " with a label" : "");
    for (size_t i = 0; i < cells->own.column_count; i++)
        if (cells->own.columns[i].type == WORDS && !cells->tallies[i].is_declared &&
            !check_categories(cells, i, why))
            return false;
    return true;
}

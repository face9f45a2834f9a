#include "data/cells.h"

#include "data/file.h"

constexpr int LONGEST_GROUPED = 64;

static const char DIGITS[] = "0123456789";

static char other_mark(char mark) {
    return mark == '.' ? ',' : '.';
}

static const char *after_group_mark(const char *at, char decimal) {
    if (*at == other_mark(decimal) || *at == ' ' || *at == '\'')
        return at + 1;
    const char *after_fixed_space = after_prefix(at, "\u00a0");
    return after_fixed_space ? after_fixed_space : after_prefix(at, "\u202f");
}

static bool is_number(const char *text, char mark, precision wanted, double *value) {
    const char *end = scan_number(text, mark, wanted, value);
    return end && *end == '\0';
}

/* Such as 1,234,567.8, with the digits in threes. */
static bool is_grouped(const char *text, char mark, double *value) {
    const size_t sign = *text == '-' || *text == '+';
    size_t length = sign + strspn(text + sign, DIGITS);
    const char *at = text + length;
    if (length == sign || length > sign + 3 || text[sign] == '0' || strlen(text) > LONGEST_GROUPED)
        return false;
    char plain[LONGEST_GROUPED + PADDING] = {};
    memcpy(plain, text, length);
    for (const char *group; (group = after_group_mark(at, mark)); at = group + 3, length += 3) {
        if (strspn(group, DIGITS) != 3)
            return false;
        memcpy(plain + length, group, 3);
    }
    memcpy(plain + length, at, strlen(at) + 1);
    return (*at == '\0' || *at == mark) && is_number(plain, mark, AS_DOUBLE, value);
}

static cell_meaning read_number(const char *text, char decimal, precision wanted) {
    cell_meaning cell = {NUMBER_CELL, 0, 0, false};
    if (decimal) {
        if (!is_number(text, decimal, wanted, &cell.value) &&
            !is_grouped(text, decimal, &cell.value))
            cell.kind = TEXT_CELL;
        return cell;
    }
    double grouped;
    const char *mark = strpbrk(text, ".,");
    if (is_number(text, *(mark ? mark : "."), wanted, &cell.value)) {
        cell.mark = *(mark ? mark : "");
        cell.doubtful = mark && strlen(mark) == 4 && is_grouped(text, other_mark(*mark), &grouped);
    } else {
        cell.kind = is_grouped(text, '.', &grouped) || is_grouped(text, ',', &grouped)
                        ? GROUPED_CELL
                        : TEXT_CELL;
    }
    return cell;
}

cell_meaning read_cell(const cell_rules *rules, const char *text, precision wanted) {
    if (is_missing(rules, text))
        return (cell_meaning){.kind = MISSING_CELL};
    const char *after_minus = after_prefix(text, "\u2212");
    if (!after_minus || !is_digit(*after_minus))
        return read_number(text, rules->decimal, wanted);
    cell_meaning cell = read_number(after_minus, rules->decimal, wanted);
    cell.value = -cell.value;
    return cell;
}

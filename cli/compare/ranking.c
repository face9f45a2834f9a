#include "compare/ranking.h"

#include <stdlib.h>

constexpr double NEAR_THE_BEST = 0.01; /* of the way from the start, but at most twice the best */

showing showing_of(const grid *all, size_t which_setting) {
    showing shown = {DONE, runs_of(all, which_setting), all->settings[which_setting].run_count,
                     SIZE_MAX};
    for (const grid_run *run = shown.runs; run < shown.runs + shown.count; run++) {
        if (run->result.status != DONE)
            return (showing){run->result.status, run, 1, run->result.log_count};
        shown.points = smaller(shown.points, run->result.log_count);
    }
    return shown;
}

static const measurement *point_of(showing shown, size_t run, size_t point) {
    const record *result = &shown.runs[run].result;
    return &result->log[point + 1 == shown.points ? result->log_count - 1 : point];
}

static spread widened(spread so_far, double value, size_t count) {
    return (spread){so_far.mean + value / (double)count, fmin(so_far.low, value),
                    fmax(so_far.high, value)};
}

spread metric_at(showing shown, metric which, size_t point) {
    spread found = {0, NAN, NAN};
    for (size_t i = 0; i < shown.count; i++)
        found = widened(found, metric_of(point_of(shown, i, point)->scores, which), shown.count);
    return found;
}

double axis_at(showing shown, axis which, size_t point) {
    double sum = 0;
    for (size_t i = 0; i < shown.count; i++) {
        const measurement *at = point_of(shown, i, point);
        const double values[AXES] = {
            8 * (double)at->bytes_up, (double)at->bytes_up, (double)at->rounds,
            (double)at->rounds / shown.runs[i].result.rounds_per_epoch, at->seconds};
        sum += values[which];
    }
    return sum / (double)shown.count;
}

spread settled(showing shown, metric which) {
    spread found = {0, NAN, NAN};
    for (size_t i = 0; i < shown.count; i++) {
        const measurement *last = point_of(shown, i, shown.points - 1);
        double sum = metric_of(last->scores, which);
        const measurement *first = last;
        for (; first > shown.runs[i].result.log && 10 * first[-1].rounds > 9 * last->rounds;
             first--)
            sum += metric_of(first[-1].scores, which);
        found = widened(found, sum / (double)(last - first + 1), shown.count);
    }
    return found;
}

/* Lower is better. */
static double as_cost(metric which, double value) {
    return is_accuracy(which) ? -value : value;
}

static bool beats(showing one, showing other, metric by) {
    if (one.status != other.status || one.status == REFUSED)
        return one.status < other.status;
    if (one.status == DIVERGED)
        return axis_at(one, BY_ROUNDS, one.points - 1) >
               axis_at(other, BY_ROUNDS, other.points - 1);
    return as_cost(by, settled(one, by).mean) < as_cost(by, settled(other, by).mean);
}

size_t point_at_target(showing shown, metric which, double target) {
    size_t point = 0;
    while (point < shown.points &&
           !(as_cost(which, metric_at(shown, which, point).mean) <= as_cost(which, target)))
        point++;
    return point;
}

static void choose_targets(const grid *all, ranking *ranked) {
    const metric which = ranked->of_target;
    for (size_t panel = 0; panel < all->panels.count; panel++)
        ranked->targets[panel] = all->asked->target;
    for (size_t i = 0; isnan(all->asked->target) && i < all->curve_count; i++) {
        const showing shown = showing_of(all, ranked->best[i]);
        if (shown.status != DONE)
            continue;
        const double end = as_cost(which, settled(shown, which).mean);
        const double way = fabs(as_cost(which, metric_at(shown, which, 0).mean) - end);
        const double near = end + fmin(NEAR_THE_BEST * way, fabs(end));
        double *target = &ranked->targets[all->curves[i].panel];
        *target = as_cost(which, fmin(as_cost(which, *target), near));
    }
}

static bool check_applies(const wishes *asked, uint64_t known, failure *why) {
    const uint64_t wanted = asked->y_axes | 1ULL << asked->by | 1ULL << asked->target_metric;
    for (metric which = 0; which < METRICS; which++)
        if (has(wanted & ~known, which))
            return REFUSE(why, "these runs have no %s", metric_names[which].key);
    return true;
}

bool rank_grid(const grid *all, ranking *ranked, failure *why) {
    *ranked = (ranking){.best = NEW(all->memory, size_t, all->curve_count),
                        .targets = NEW(all->memory, double, all->panels.count)};
    uint64_t everywhere = ~UINT64_C(0);
    for (const grid_run *run = all->runs; run < all->runs + all->run_count; run++)
        for (metric which = 0; run->result.log_count > 0 && which < METRICS; which++) {
            if (isnan(metric_of(run->result.log->scores, which)))
                everywhere &= ~(1ULL << which);
            else
                ranked->known |= 1ULL << which;
        }
    if (ranked->known == 0)
        return REFUSE(why, "%s", all->runs->result.reason);
    if (!check_applies(all->asked, ranked->known, why))
        return false;
    ranked->by = all->asked->by < METRICS         ? all->asked->by
                 : has(everywhere, SUBOPTIMALITY) ? SUBOPTIMALITY
                                                  : OBJECTIVE;
    if (!has(everywhere, ranked->by))
        return REFUSE(why, "some of these runs have no %s", metric_names[ranked->by].key);
    ranked->of_target =
        all->asked->target_metric < METRICS ? all->asked->target_metric : ranked->by;
    for (size_t i = 0; i < all->curve_count; i++) {
        const curve *each = &all->curves[i];
        ranked->best[i] = each->settings[0];
        for (size_t j = 1; j < each->count; j++)
            if (beats(showing_of(all, each->settings[j]), showing_of(all, ranked->best[i]),
                      ranked->by))
                ranked->best[i] = each->settings[j];
    }
    choose_targets(all, ranked);
    return true;
}

/* NaN unless it is a number. */
static double tried_value(const grid *all, size_t which_setting, size_t flag) {
    const grid_run *run = runs_of(all, which_setting);
    double value;
    if (run->result.status == REFUSED || !run->values[flag])
        return NAN;
    return flag == STEP                                         ? run->result.step
           : parse_real(run->values[flag], 0, INFINITY, &value) ? value
                                                                : NAN;
}

/* NULL, unless the option could go further than the grid lets it. */
static const char *edge_reached(const grid *all, const curve *each, size_t best, size_t flag) {
    const double value = tried_value(all, best, flag);
    bool any_lower = false;
    bool any_higher = false;
    for (size_t i = 0; i < each->count; i++) {
        const char *other = runs_of(all, each->settings[i])->values[flag];
        if (isnan(value) || !other || strcmp(other, runs_of(all, best)->values[flag]) == 0)
            continue;
        any_lower |= tried_value(all, each->settings[i], flag) < value;
        any_higher |= tried_value(all, each->settings[i], flag) > value;
    }
    if (any_lower == any_higher || value == 0 || (value == 1 && (flag == ETA || flag == BETA)))
        return nullptr;
    return any_lower ? "largest" : "smallest";
}

static void add_line(arena *memory, word_list *lines, const char *line) {
    if (place_among(line, lines->items, lines->count) < lines->count)
        return;
    GROW(memory, lines->items, lines->count + 1);
    lines->items[lines->count++] = as_label(memory, line);
}

word_list warnings_about(const grid *all, const ranking *ranked) {
    arena *memory = all->memory;
    word_list lines = {};
    for (size_t i = 0; i < all->curve_count; i++) {
        const curve *each = &all->curves[i];
        const char *panel = all->panels.items[each->panel];
        const char *name = arena_format(memory, "%s%s%s", panel, *panel ? ", " : "",
                                        all->labels.items[each->label]);
        for (size_t j = 0; j < each->count; j++) {
            const showing shown = showing_of(all, each->settings[j]);
            if (shown.status == REFUSED)
                add_line(memory, &lines,
                         arena_format(memory, "%s: left out: %s", name, shown.runs->result.reason));
        }
        const showing best = showing_of(all, ranked->best[i]);
        for (size_t flag = 0; best.status == DONE && flag < TARGET; flag++) {
            const char *edge = has(all->asked->tuned, flag)
                                   ? edge_reached(all, each, ranked->best[i], flag)
                                   : nullptr;
            if (edge)
                add_line(memory, &lines,
                         arena_format(memory, "%s: the best %s, %s, is the %s tried; widen --%s",
                                      name, train_flags[flag].name, best.runs->values[flag], edge,
                                      train_flags[flag].name));
        }
    }
    return lines;
}

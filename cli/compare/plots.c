#include "compare/plots.h"

#include <unistd.h>

#include "report/figure.h"

constexpr int MOST_COLUMNS = 3;
constexpr int MOST_PLOTS = 60;
constexpr int MOST_LABELS = 60;

/* Ratios from which an axis is logarithmic. */
constexpr double WIDE_X = 4;
constexpr double WIDE_Y = 24;

static uint64_t metrics_to_plot(const grid *all, const ranking *ranked) {
    if (all->asked->y_axes)
        return all->asked->y_axes;
    const metric of_test = has(ranked->known, TEST_ACCURACY) ? TEST_ACCURACY : TEST_LOSS;
    bool penalised = false;
    for (const grid_run *run = all->runs; run < all->runs + all->run_count; run++)
        penalised |= run->options.l2 + run->options.bounded_penalty > 0;
    return 1ULL << (ranked->by == OBJECTIVE && !penalised ? TRAIN_LOSS : ranked->by) |
           (ranked->known & 1ULL << of_test);
}

static plot_line line_of(arena *memory, showing shown, axis x, metric y) {
    const double unit = is_accuracy(y) ? 100 : 1;
    plot_line line = {.points = NEW(memory, plot_point, shown.points),
                      .diverged = shown.status == DIVERGED};
    for (size_t i = 0; i < shown.points; i++) {
        const spread value = metric_at(shown, y, i);
        if (isfinite(value.mean))
            line.points[line.count++] = (plot_point){axis_at(shown, x, i), unit * value.mean,
                                                     unit * value.low, unit * value.high};
    }
    return line;
}

typedef struct {
    double low;
    double high;
} extent;

/* Of the positive values. A linear axis leaves out the first steep fall, which would flatten the
 * rest. */
static extent y_extent(const plot *one, bool logarithmic) {
    constexpr int FEW_POINTS = 10;
    extent found = {INFINITY, 0};
    for (const plot_line *line = one->lines; line < one->lines + one->count; line++) {
        const plot_point *last = &line->points[line->count - 1];
        const double from =
            logarithmic || line->diverged || line->count < FEW_POINTS ? 0 : 0.015 * last->x;
        const double limit =
            line->diverged ? (logarithmic ? 3 : 1.2) * line->points->high : INFINITY;
        for (const plot_point *at = line->points; at <= last; at++) {
            const double low = at->low > 0 ? at->low : at->y;
            found.low = at->x >= from && low > 0 ? fmin(found.low, low) : found.low;
            found.high = at->x >= from ? fmax(found.high, fmin(at->high, limit)) : found.high;
        }
    }
    return found.high > 0 && isfinite(found.low) ? found : (extent){1, 1};
}

static bool ends_far_apart(const plot *one) {
    extent ends = {INFINITY, 0};
    for (const plot_line *line = one->lines; line < one->lines + one->count; line++)
        if (!line->diverged)
            ends = (extent){fmin(ends.low, line->points[line->count - 1].x),
                            fmax(ends.high, line->points[line->count - 1].x)};
    return ends.high > WIDE_X * ends.low;
}

/* The panels of one metric get the same kinds of axes. */
static void choose_scales(plot *plots, size_t count, size_t asked, metric y) {
    bool log_x = has(asked, 0);
    bool log_y = has(asked, 1);
    for (const plot *one = plots; asked == AUTOMATIC_SCALE && one < plots + count; one++) {
        log_x |= ends_far_apart(one);
        log_y |= !is_accuracy(y) && y_extent(one, true).high > WIDE_Y * y_extent(one, true).low;
    }
    for (plot *one = plots; one < plots + count; one++) {
        const extent shown = y_extent(one, log_y);
        const double margin = log_y ? pow(shown.high / shown.low, 0.04) * 1.05
                                    : 0.05 * (shown.high - shown.low) + 1e-5 * shown.high;
        one->log_x = log_x;
        one->log_y = log_y;
        one->bottom = log_y ? shown.low / margin : shown.low - margin;
        one->top = log_y ? shown.high * margin : shown.high + margin;
    }
}

static plot plot_of(const grid *all, const ranking *ranked, size_t panel, axis x, metric y) {
    plot made = {.title = all->panels.items[panel],
                 .y_title = arena_format(all->memory, "%s%s", metric_names[y].title,
                                         is_accuracy(y) ? " (%)" : ""),
                 .lines = NEW(all->memory, plot_line, all->labels.count)};
    for (size_t i = 0; i < all->curve_count; i++) {
        if (all->curves[i].panel != panel)
            continue;
        made.lines[made.count] = line_of(all->memory, showing_of(all, ranked->best[i]), x, y);
        made.lines[made.count].label = all->curves[i].label;
        made.count += made.lines[made.count].count > 0;
    }
    return made;
}

static figure figure_of(const grid *all, const ranking *ranked, axis x) {
    static const char *const titles[AXES] = {
        "bits sent by all clients", "bytes sent by all clients", "rounds", "epochs", "seconds"};
    const size_t panels = all->panels.count;
    figure made = {as_label(all->memory, all->asked->title), titles[x], all->labels.items,
                   all->labels.count, .plots = NEW(all->memory, plot, METRICS * panels)};
    for (metric y = 0; y < METRICS; y++) {
        if (!has(metrics_to_plot(all, ranked), y))
            continue;
        for (size_t panel = 0; panel < panels; panel++)
            made.plots[made.count++] = plot_of(all, ranked, panel, x, y);
        choose_scales(made.plots + made.count - panels, panels, all->asked->log_scale, y);
    }
    const size_t abreast = panels > 1 ? panels : made.count;
    made.columns = abreast == 4 ? 2 : smaller(abreast, MOST_COLUMNS);
    return made;
}

bool save_plots(const grid *all, const ranking *ranked, const char *folder, failure *why) {
    unsigned formats = all->asked->formats;
    if (formats == 0)
        return true;
    if (all->panels.count > MOST_PLOTS || all->labels.count > MOST_LABELS) {
        fprintf(stderr, "Warning: no plots, as there are more than %d panels or curves\n",
                MOST_PLOTS);
        return true;
    }
    for (axis x = 0; x < AXES; x++) {
        if (!has(all->asked->x_axes, x))
            continue;
        const figure drawing = figure_of(all, ranked, x);
        if (!save_figure(&drawing, folder, axis_names[x], &formats, why))
            return false;
    }
    if (formats == 0)
        fputs("Warning: no plots, as gnuplot is not installed. Install it, and give the same "
              "command again.\n",
              stderr);
    return true;
}

void remove_plots(arena *memory, const char *folder) {
    for (axis x = 0; x < AXES; x++)
        for (size_t format = 0; format <= PICTURE_FORMATS; format++)
            unlink(arena_format(memory, "%s/%s.%s", folder, axis_names[x],
                                format < PICTURE_FORMATS ? picture_formats[format] : "gp"));
}

#include "compare/plots.h"

#include "report/figure.h"

enum { MOST_COLUMNS = 3, MOST_PLOTS = 60, MOST_LABELS = 60 };

static const double WIDE_RANGE = 8; /* a ratio from which an axis is logarithmic */

static uint64_t metrics_to_plot(const grid *all, const ranking *ranked) {
    if (all->asked->y_axes)
        return all->asked->y_axes;
    const metric of_test = has(ranked->known, TEST_ACCURACY) ? TEST_ACCURACY : TEST_LOSS;
    return 1ULL << (ranked->by == OBJECTIVE ? TRAIN_LOSS : ranked->by) |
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

/* Of the positive values, from a share of each line on. A line that diverged counts up to a limit.
 */
static extent y_extent(const plot *one, double from) {
    extent found = {INFINITY, 0};
    for (const plot_line *line = one->lines; line < one->lines + one->count; line++) {
        const plot_point *last = &line->points[line->count - 1];
        for (const plot_point *at = line->points; at <= last; at++) {
            if (at->x < from * last->x && !line->diverged)
                continue;
            const double low = at->low > 0 ? at->low : at->y;
            found.low = low > 0 ? fmin(found.low, low) : found.low;
            found.high = fmax(found.high,
                              line->diverged ? fmin(at->high, 100 * line->points->high) : at->high);
        }
    }
    return found.high > 0 && isfinite(found.low) ? found : (extent){1, 1};
}

/* A linear axis leaves out the first steep fall, which would flatten the rest. */
static void choose_scales(plot *one, size_t asked, metric y) {
    extent ends = {INFINITY, 0};
    for (const plot_line *line = one->lines; line < one->lines + one->count; line++)
        if (!line->diverged)
            ends = (extent){fmin(ends.low, line->points[line->count - 1].x),
                            fmax(ends.high, line->points[line->count - 1].x)};
    const extent whole = y_extent(one, 0);
    one->log_x = asked == AUTOMATIC_SCALE ? ends.high > WIDE_RANGE / 2 * ends.low : has(asked, 0);
    one->log_y = asked == AUTOMATIC_SCALE
                     ? !is_accuracy(y) && whole.high > 3 * WIDE_RANGE * whole.low
                     : has(asked, 1);
    const extent shown = one->log_y ? whole : y_extent(one, 0.015);
    const double margin = one->log_y ? pow(shown.high / shown.low, 0.04) * 1.05
                                     : 0.05 * (shown.high - shown.low) + 1e-5 * shown.high;
    one->bottom = one->log_y ? shown.low / margin : shown.low - margin;
    one->top = one->log_y ? shown.high * margin : shown.high + margin;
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
    choose_scales(&made, all->asked->log_scale, y);
    return made;
}

static figure figure_of(const grid *all, const ranking *ranked, axis x) {
    static const char *const titles[AXES] = {
        "bits sent by all clients", "bytes sent by all clients", "rounds", "epochs", "seconds"};
    const size_t panels = all->panels.count;
    figure made = {as_label(all->memory, all->asked->title), titles[x], all->labels.items,
                   all->labels.count, .plots = NEW(all->memory, plot, METRICS * panels)};
    for (metric y = 0; y < METRICS; y++)
        for (size_t panel = 0; has(metrics_to_plot(all, ranked), y) && panel < panels; panel++)
            made.plots[made.count++] = plot_of(all, ranked, panel, x, y);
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

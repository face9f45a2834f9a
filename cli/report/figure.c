#include "report/figure.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/basics.h"
#include "report/units.h"

const char *const picture_formats[PICTURE_FORMATS] = {"svg", "png", "pdf"};

/* In inches. */
constexpr double PLOT_WIDTH = 3.1;
constexpr double PLOT_HEIGHT = 2.3;
constexpr double LEFT = 0.85;
constexpr double RIGHT = 0.35;
constexpr double BELOW = 0.6;
constexpr double TITLE = 0.3;
constexpr double LEGEND_ROW = 0.2;
constexpr double LEGEND_SAMPLE = 0.35;
constexpr double LEGEND_GAP = 0.1;
constexpr double CHARACTER = 0.08;

typedef struct {
    double width;
    double height;
    double top; /* of the first row of plots, from the bottom */
    double row_height;
    size_t rows;
    size_t legend_rows;
    size_t legend_columns;
    double entry_width;
} page;

/* The label after the last is that of the cross. */
static bool is_in_legend(const figure *drawing, size_t label) {
    for (const plot *each = drawing->plots; each < drawing->plots + drawing->count; each++)
        for (size_t i = 0; i < each->count; i++)
            if (label < drawing->label_count ? each->lines[i].label == label
                                             : each->lines[i].diverged)
                return true;
    return false;
}

static const char *legend_text(const figure *drawing, size_t label) {
    return label < drawing->label_count ? drawing->labels[label] : "diverged";
}

static page lay_out(const figure *drawing) {
    size_t longest = 0;
    size_t entries = 0;
    for (size_t i = 0; i <= drawing->label_count; i++) {
        entries += is_in_legend(drawing, i);
        longest = larger(longest, is_in_legend(drawing, i) ? strlen(legend_text(drawing, i)) : 0);
    }
    const double entry = LEGEND_SAMPLE + 2 * LEGEND_GAP + CHARACTER * (double)longest;
    page made = {
        .width = fmax((double)drawing->columns * (LEFT + PLOT_WIDTH) + RIGHT, entry + LEGEND_GAP),
        .row_height = BELOW + PLOT_HEIGHT + (*drawing->plots->title ? TITLE : 0),
        .rows = (drawing->count - 1) / drawing->columns + 1,
        .entry_width = entry};
    entries = larger(entries, 1);
    made.legend_rows = (entries - 1) / (size_t)(made.width / entry) + 1;
    made.legend_columns = (entries - 1) / made.legend_rows + 1;
    made.top = LEGEND_ROW * (0.5 + (double)made.legend_rows) + (double)made.rows * made.row_height;
    made.height = made.top + (*drawing->title ? TITLE : 0) + 0.1;
    return made;
}

/* gnuplot runs what stands in backquotes, even within a string, but not once it is escaped. */
static void write_string(FILE *script, const char *before, const char *text, const char *after) {
    fprintf(script, "%s \"", before);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        fprintf(script, isalnum(*c) || *c > 127 || strchr(" .,:%=+-*/()_", *c) ? "%c" : "\\%03o",
                *c);
    fprintf(script, "\" noenhanced%s", after);
}

/* Okabe and Ito's colours, which the colour-blind can tell apart, and dashes for print. */
static void write_styles(FILE *script, size_t count) {
    static const char *const colours[] = {"0072B2", "D55E00", "009E73", "CC79A7",
                                          "E69F00", "56B4E9", "000000"};
    static const char *const dashes[] = {"solid", "(6,3)", "(2,2)", "(7,2,1,2)"};
    for (size_t i = 0; i < count; i++)
        fprintf(script, "set style line %zu linecolor rgb '#%s' linewidth 1.8 dashtype %s\n", i + 1,
                colours[i % COUNT_OF(colours)], dashes[i % COUNT_OF(dashes)]);
}

static void write_axis(FILE *script, char axis, bool logarithmic, bool wide) {
    fprintf(script, "%sset logscale %c\nset format %c '%s'\n", logarithmic ? "" : "un", axis, axis,
            logarithmic && wide ? "10^{%T}" : "%h");
}

static double within(const plot *one, double y) {
    return fmax(fmin(y, one->top), one->bottom);
}

static void write_data(FILE *script, const plot *one) {
    for (size_t i = 0; i < one->count; i++) {
        fprintf(script, "$line%zu << END\n", i);
        for (const plot_point *at = one->lines[i].points;
             at < one->lines[i].points + one->lines[i].count; at++)
            if (at->x > 0 || !one->log_x)
                fprintf(script, "%.7g %.7g %.7g %.7g\n", at->x,
                        fmax(at->y, one->log_y ? one->bottom : -INFINITY), within(one, at->low),
                        within(one, at->high));
        fputs("END\n", script);
    }
}

/* Five ticks or so, as long numbers would run into each other. */
static void write_x_range(FILE *script, const plot *one) {
    double first = INFINITY;
    double shortest = INFINITY;
    double last = 0;
    for (const plot_line *line = one->lines; line < one->lines + one->count; line++) {
        first = line->count > 1 ? fmin(first, line->points[1].x) : first;
        shortest = fmin(shortest, line->points[line->count - 1].x);
        last = fmax(last, line->points[line->count - 1].x);
    }
    last = last > 0 ? last : 1;
    write_axis(script, 'x', one->log_x, true);
    const double decade = pow(10, floor(log10(last / 4)));
    const double spacing = decade * (last / decade < 5.5  ? 1
                                     : last / decade < 11 ? 2
                                     : last / decade < 27 ? 5
                                                          : 10);
    if (one->log_x) {
        fprintf(script, "set xrange [%.7g:%.7g]\nset xtics autofreq\n",
                fmin(fmax(first, shortest / 300), last / 10), 1.1 * last);
        return;
    }
    fprintf(script, "set xrange [0:%.7g]\nset xtics (0", 1.01 * last);
    for (int i = 1; i * spacing <= 1.01 * last; i++)
        if (last < 1e4)
            fprintf(script, ", %g", i * spacing);
        else
            fprintf(script, ", '%s' %g", with_unit(i * spacing, "").text, i * spacing);
    fputs(")\n", script);
}

static void write_lines(FILE *script, const plot *one) {
    fputs("plot NaN", script);
    for (size_t i = 0; i < one->count; i++)
        fprintf(script, ", \\\n  $line%zu using 1:3:4 with filledcurves linestyle %zu", i,
                one->lines[i].label + 1);
    for (size_t i = 0; i < one->count; i++) {
        const plot_line *line = &one->lines[i];
        const plot_point end = line->points[line->count - 1];
        fprintf(script, ", \\\n  $line%zu using 1:2 with lines linestyle %zu", i, line->label + 1);
        if (line->diverged)
            fprintf(script,
                    ", \\\n  '+' every ::::0 using (%.7g):(%.9g) with points linestyle %zu "
                    "pointtype 2",
                    end.x, within(one, end.y), line->label + 1);
    }
}

/* By hand, since gnuplot's own key keeps within the height of one plot. */
static void write_legend(FILE *script, const figure *drawing, page sheet) {
    const double left =
        (sheet.width - (double)sheet.legend_columns * sheet.entry_width + LEGEND_GAP) / 2;
    for (size_t label = 0, place = 0; label <= drawing->label_count; label++) {
        if (!is_in_legend(drawing, label))
            continue;
        const size_t column = place / sheet.legend_rows;
        const double x = left + (double)column * sheet.entry_width;
        const double y =
            LEGEND_ROW * (double)(sheet.legend_rows - place++ % sheet.legend_rows) / sheet.height;
        if (label < drawing->label_count)
            fprintf(script,
                    "set arrow from screen %.4f,%.4f to screen %.4f,%.4f nohead linestyle %zu\n",
                    x / sheet.width, y, (x + LEGEND_SAMPLE) / sheet.width, y, label + 1);
        else
            fprintf(script,
                    "set label '' at screen %.4f,%.4f point pointtype 2 linecolor 'black'\n",
                    (x + LEGEND_SAMPLE / 2) / sheet.width, y);
        write_string(script, "set label", legend_text(drawing, label), "");
        fprintf(script, " at screen %.4f,%.4f\n", (x + LEGEND_SAMPLE + LEGEND_GAP) / sheet.width,
                y);
    }
}

static void write_plot(FILE *script, const figure *drawing, page sheet, size_t index) {
    const plot *one = &drawing->plots[index];
    const size_t row = index / drawing->columns;
    const double spare = sheet.width - RIGHT - (double)drawing->columns * (LEFT + PLOT_WIDTH);
    const double left = spare / 2 + LEFT + (double)(index % drawing->columns) * (LEFT + PLOT_WIDTH);
    const double bottom = sheet.top - (double)(row + 1) * sheet.row_height + BELOW;
    fprintf(script, "\nset margins screen %.4f, screen %.4f, screen %.4f, screen %.4f\n",
            left / sheet.width, (left + PLOT_WIDTH) / sheet.width, bottom / sheet.height,
            (bottom + PLOT_HEIGHT) / sheet.height);
    write_data(script, one);
    write_string(script, "set title", one->title, " offset 0,-0.7\n");
    write_string(script, "set ylabel", one->y_title, "\n");
    write_x_range(script, one);
    write_axis(script, 'y', one->log_y, one->top > 20 * one->bottom);
    fprintf(script, "set yrange [%.9g:%.9g]\n", one->bottom, one->top);
    write_lines(script, one);
    fputs("\nunset arrow\nunset label\n", script);
}

static const char *terminal_of(arena *memory, page sheet, size_t format) {
    if (format == PDF)
        return arena_format(
            memory, "pdfcairo size %.2fin,%.2fin font 'sans-serif,13' linewidth 1.4 dashlength 2",
            sheet.width, sheet.height);
    if (format == PNG)
        return arena_format(memory,
                            "pngcairo size %.0f,%.0f font 'sans-serif,9' fontscale 2 linewidth 2 "
                            "dashlength 2 pointscale 2",
                            200 * sheet.width, 200 * sheet.height);
    return arena_format(memory, "svg size %.0f,%.0f font 'sans-serif,12' background 'white'",
                        100 * sheet.width, 100 * sheet.height);
}

static void write_script(arena *memory, FILE *script, const figure *drawing, page sheet) {
    fprintf(script, "# gnuplot -e \"set terminal %s\" THIS_FILE > picture.pdf\n",
            terminal_of(memory, sheet, PDF));
    fputs("set encoding utf8\nunset key\nset border 3 linewidth 0.8\nset tics nomirror out scale "
          "0.5,0.25\n"
          "set grid linetype 1 linecolor rgb '#e4e4e4' linewidth 0.6\n"
          "set style fill transparent solid 0.18 noborder\n",
          script);
    write_styles(script, drawing->label_count);
    write_legend(script, drawing, sheet);
    write_string(script, "set xlabel", drawing->x_title, " offset 0,0.4\n");
    write_string(script, "set multiplot title", drawing->title, "\n");
    for (size_t i = 0; i < drawing->count; i++)
        write_plot(script, drawing, sheet, i);
    fputs("unset multiplot\n", script);
}

/* No path passes through gnuplot's own syntax. Returns 0 or an error number. */
static int run_gnuplot(char *command, const char *script, FILE *picture) {
    char *words[] = {(char[]){"gnuplot"},    (char[]){"--default-settings"},
                     (char[]){"-e"},         command,
                     (char[]){"/dev/stdin"}, nullptr};
    /* In an ASCII locale, gnuplot warns about every script in UTF-8. */
    setenv("LC_ALL", "C.UTF-8", true);
    posix_spawn_file_actions_t plumbing;
    posix_spawn_file_actions_init(&plumbing);
    posix_spawn_file_actions_addopen(&plumbing, STDIN_FILENO, script, O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&plumbing, fileno(picture), STDOUT_FILENO);
    pid_t child;
    const int cause = posix_spawnp(&child, words[0], &plumbing, nullptr, words, environ);
    posix_spawn_file_actions_destroy(&plumbing);
    int status = 0;
    return cause ? cause : waitpid(child, &status, 0) == child && status == 0 ? 0 : EIO;
}

static bool draw(char *command, const char *script, draft picture, unsigned *formats,
                 failure *why) {
    const int cause = picture.file ? run_gnuplot(command, script, picture.file) : 0;
    if (cause == 0)
        return drafts_publish(&picture, 1, why);
    draft_discard(picture);
    if (cause != ENOENT)
        return GIVE_UP(why, "gnuplot could not draw %s; version 5.4 or later is needed",
                       picture.final_path);
    *formats = 0;
    return true;
}

bool save_figure(const figure *drawing, const char *folder, const char *name, unsigned *formats,
                 failure *why) {
    arena working = {};
    const page sheet = lay_out(drawing);
    const draft script = draft_open(&working, folder, arena_format(&working, "%s.gp", name));
    if (script.file)
        write_script(&working, script.file, drawing, sheet);
    bool saved = drafts_publish(&script, 1, why);
    for (size_t format = 0; saved && format < PICTURE_FORMATS; format++)
        if (*formats >> format & 1)
            saved = draw(
                arena_format(&working, "set terminal %s", terminal_of(&working, sheet, format)),
                script.final_path,
                draft_open(&working, folder,
                           arena_format(&working, "%s.%s", name, picture_formats[format])),
                formats, why);
    arena_release(&working);
    return saved;
}

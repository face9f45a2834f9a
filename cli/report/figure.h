/* Plots, through a script for gnuplot. */
#ifndef CLI_REPORT_FIGURE_H
#define CLI_REPORT_FIGURE_H

#include "report/drafts.h"

typedef struct {
    double x;
    double y;
    double low; /* the band */
    double high;
} plot_point;

typedef struct {
    size_t label; /* its place among the figure's, which also sets its style */
    plot_point *points;
    size_t count;
    bool diverged;
} plot_line;

typedef struct {
    const char *title;
    const char *y_title;
    bool log_x;
    bool log_y;
    double bottom;
    double top;
    plot_line *lines;
    size_t count;
} plot;

typedef struct {
    const char *title;
    const char *x_title;
    const char *const *labels;
    size_t label_count;
    plot *plots; /* row by row */
    size_t count;
    size_t columns;
} figure;

enum { SVG, PNG, PDF, PICTURE_FORMATS };

extern const char *const picture_formats[PICTURE_FORMATS];

/* Saves NAME.gp, and NAME.svg and so on for each set bit of `formats`. Without gnuplot it clears
 * them. */
bool save_figure(const figure *drawing, const char *folder, const char *name, unsigned *formats,
                 failure *why);

#endif

#include "report/progress.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

constexpr int BAR_WIDTH = 20;
constexpr int USUAL_COLUMNS = 80;

constexpr double SECONDS_PER_DRAWING = 0.1;

progress progress_open() {
    double now = seconds_now();
    return (progress){.on_terminal = isatty(STDERR_FILENO),
                      .started = now,
                      .next_drawing = now + SECONDS_PER_DRAWING};
}

/* A line that wraps cannot be drawn over. */
static int usable_columns() {
    struct winsize window = {};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    return (window.ws_col > 0 ? window.ws_col : USUAL_COLUMNS) - 1;
}

void progress_show(progress *bar, double share, const char *format, ...) {
    if (!bar->on_terminal || share <= 0 || seconds_now() < bar->next_drawing)
        return;
    const double now = seconds_now();
    bar->next_drawing = now + SECONDS_PER_DRAWING;
    if (bar->relay) {
        bar->relay(bar->context, share);
        return;
    }
    const uint64_t left = (uint64_t)((now - bar->started) * (1 - share) / share + 0.5);
    char filled[BAR_WIDTH + 1] = {};
    memset(filled, '#', (size_t)(share * BAR_WIDTH));
    char line[160];
    const int length = snprintf(line, sizeof line, "%3d%% [%-*s] %" PRIu64 ":%02" PRIu64 " left  ",
                                (int)(100 * share), BAR_WIDTH, filled, left / 60, left % 60);
    va_list details;
    va_start(details, format);
    vsnprintf(line + length, sizeof line - (size_t)length, format, details);
    va_end(details);
    fprintf(stderr, "\r%.*s\033[K", usable_columns(), line);
    bar->drawn = true;
}

void progress_close(progress *bar) {
    if (bar->drawn)
        fputs("\r\033[K", stderr);
    bar->drawn = false;
    bar->started = seconds_now();
}

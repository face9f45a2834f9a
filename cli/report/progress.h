/* A progress bar on stderr, if that is a terminal. */
#ifndef CLI_REPORT_PROGRESS_H
#define CLI_REPORT_PROGRESS_H

#include "base/basics.h"

typedef struct {
    bool on_terminal;
    bool drawn;
    double started;
    double next_drawing;

    /* If set, it gets the share that is done, and nothing is drawn. */
    void (*relay)(void *context, double share);
    void *context;
} progress;

progress progress_open();

/* The format is of what follows the bar. */
void progress_show(progress *bar, double share, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Wipes the bar. It can be used again, from 0. */
void progress_close(progress *bar);

#endif

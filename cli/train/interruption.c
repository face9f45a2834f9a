#include "train/interruption.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_bool interrupted;

static void note(int) {
    interrupted = true;
}

void catch_interruptions() {
    sigaction(SIGINT,
              &(struct sigaction){.sa_handler = note, .sa_flags = (int)(SA_RESTART | SA_RESETHAND)},
              nullptr);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = note, .sa_flags = SA_RESTART}, nullptr);
    signal(SIGXFSZ, SIG_IGN); /* a write past the limit on a file's size then fails as others do */
}

bool is_interrupted() {
    return interrupted;
}

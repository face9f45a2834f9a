/* The rounds of one run: gradients, messages, the server, the step. */
#ifndef CLI_TRAIN_LOOP_H
#define CLI_TRAIN_LOOP_H

#include "report/progress.h"
#include "train/average.h"
#include "train/estimator.h"
#include "train/exchange.h"
#include "train/gossip.h"

typedef struct {
    alignas(64) ectl_client **codecs; /* one for each slice */
    arena memory;                     /* its own, as workers allocate side by side */
    uint8_t *room;
    size_t room_size;
    ectl_bytes *messages; /* of each slice, in that room */
    double loss;
    learner own; /* only if the clients gossip, or send updates */
    ectl_status status;
    ectl_error error;
} participant;

/* The servers, with the model that they step. */
typedef struct {
    exchange servers;
    float *direction;
    learner model;
} replica;

typedef struct {
    float *gradient;
    float *update; /* if the clients send those */
    estimator_room estimator;
} workbench;

/* This rank's clients in a round, in order. */
typedef struct {
    uint32_t *clients;
    size_t count;
} roster;

typedef struct {
    uint64_t up;
    uint64_t down;
    uint64_t dense;   /* the uplink in plain fp32 */
    uint64_t network; /* from this rank to others */
} traffic;

typedef struct {
    const recipe *plan;
    const problem *task;
    progress *bar;
    uint64_t round; /* how many are done */
    traffic bytes;  /* since it was last zeroed */
    double recent_loss;
    double alarm_loss; /* a recent loss beyond this pauses the run */
    double save_at;    /* so does this time */
    pause_wish wish;   /* of any rank, in the last round */

    arena memory;
    gradient_source source;
    gossip mixing; /* in use if it knows anything */
    average mean;
    size_t workers;
    workbench *benches;
    item_range own;       /* this rank's clients */
    participant *clients; /* those, from 0 */
    roster rosters[2];    /* of an even round and an odd one */
    replica *replicas;    /* all alike, so the first speaks for the run */
    size_t replica_count;
    uint64_t pause_at;
} training;

/* Close it even if this fails. */
bool training_open(training *run, const recipe *plan, progress *bar, failure *why);
void training_close(training *run);

/* Goes on until that many rounds are done, a call fails, the loss passes the alarm, or a rank
 * wishes. */
void training_run_until(training *run, uint64_t rounds);

/* Writes the model as the run would give it now. */
void training_read(const training *run, float *x);

static inline participant *client_of(const training *run, size_t client) {
    return &run->clients[client - run->own.first];
}

/* Its status is that of the call that stopped the run, on any rank. */
static inline const round_news *last_news(const training *run) {
    return &run->replicas->servers.news;
}

#endif

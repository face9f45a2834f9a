/* The rounds of one run: gradients, messages, the server, the step. */
#ifndef CLI_TRAIN_LOOP_H
#define CLI_TRAIN_LOOP_H

#include "report/progress.h"
#include "train/average.h"
#include "train/estimator.h"
#include "train/gossip.h"
#include "train/recipe.h"

typedef struct {
    _Alignas(64) ectl_client *codec;
    arena memory; /* its own, as workers allocate side by side */
    uint8_t *message;
    size_t size;
    double loss;
    learner own; /* only if the clients gossip */
    ectl_status status;
    ectl_error error;
} participant;

/* A server with the model that it steps. */
typedef struct {
    participant downlink; /* compresses the direction, if its codec is not NULL */
    ectl_server *server;
    ectl_bytes *messages;
    float *direction;
    learner model;
    ectl_status status; /* of the call that stopped the run, a client's included */
    ectl_error error;
} replica;

typedef struct {
    float *gradient;
    estimator_room estimator;
} workbench;

typedef struct {
    const recipe *plan;
    const problem *task;
    progress *bar;
    uint64_t round; /* how many are done */
    uint64_t bytes_up;
    uint64_t bytes_down;
    double recent_loss;
    double alarm_loss; /* a recent loss beyond this pauses the run */

    arena memory;
    gradient_source source;
    gossip mixing; /* in use if it knows anything */
    average mean;
    size_t workers;
    workbench *benches;
    participant *clients;
    replica *replicas; /* all alike, so the first speaks for the run */
    size_t replica_count;
    uint64_t pause_at;
} training;

/* Close it even if this fails. */
bool training_open(training *run, const recipe *plan, progress *bar, failure *why);
void training_close(training *run);

/* Goes on until that many rounds are done, a call fails, or the loss passes the alarm. */
void training_run_until(training *run, uint64_t rounds);

/* Writes the model as the run would give it now. */
void training_read(const training *run, float *x);

#endif

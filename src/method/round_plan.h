/* What a client's next round consists of, on any device. */
#ifndef ECTL_METHOD_ROUND_PLAN_H
#define ECTL_METHOD_ROUND_PLAN_H

#include "method/client.h"

/* h = g is the rule itself, from h = 0, with no compression, eta = 0 and beta = 1. */
bool ectl_is_dense_start(const ectl_client *client);

size_t ectl_part_count(const ectl_client *client);
bool ectl_is_for_h_alone(const ectl_client *client, size_t part);
float ectl_beta_of_round(const ectl_client *client);

/* A pass cannot be undone if it overwrites state, or the means to call off the last round. */
bool ectl_must_screen(const ectl_client *client);

void ectl_begin_step(const ectl_client *client, const ectl_input *gradient, size_t part,
                     ectl_step *step);

/* With `rollback`, what the round writes and what it reads change places. */
void ectl_swap_carried(ectl_client *client);

#endif

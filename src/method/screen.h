/* Keeps NaN, infinity and near-overflow out of a client. */
#ifndef ECTL_METHOD_SCREEN_H
#define ECTL_METHOD_SCREEN_H

#include "method/setup.h"

/* Reads a gradient on the host once. */
bool ectl_is_fit(const ectl_setup *setup, const ectl_input *gradient, size_t array_count);

/* Names the first unfit entry of a gradient on any device. */
ectl_status ectl_explain_unfit(const ectl_setup *setup, const ectl_input *gradient,
                               size_t array_count, ectl_error *error);

#endif

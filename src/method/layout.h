/* The arrays that make up the vector, and the checks of a caller's list against them. */
#ifndef ECTL_METHOD_LAYOUT_H
#define ECTL_METHOD_LAYOUT_H

#include "econtrol.h"

constexpr int ECTL_NAME_SIZE = 96; /* names serve only in errors, so longer ones are cut */

typedef struct {
    uint64_t length;
    uint64_t sides[2]; /* as a matrix */
    char name[ECTL_NAME_SIZE];
} ectl_slot;

typedef struct {
    uint64_t dim;
    ectl_slot *slots;
    ectl_array *arrays; /* which point into the slots */
    size_t count;       /* 0: any list will do */
} ectl_layout;

/* Checks `dim` and `arrays`, and gives the number of entries. */
ectl_status ectl_layout_measure(const ectl_settings *settings, uint64_t *dim, ectl_error *error);

/* The settings have been measured. */
ectl_status ectl_layout_create(ectl_layout *layout, const ectl_settings *settings, uint64_t dim,
                               ectl_error *error);
void ectl_layout_release(ectl_layout *layout);

ectl_status ectl_layout_check_inputs(const ectl_layout *layout, const ectl_input *arrays,
                                     size_t count, ectl_error *error);
ectl_status ectl_layout_check_outputs(const ectl_layout *layout, const ectl_output *arrays,
                                      size_t count, ectl_error *error);

/* For a single array, or a list that is cut up to freeze parts, only the total counts. */
ectl_layout ectl_layout_for(const ectl_layout *layout, const ectl_input *arrays, size_t count);

/* Appends "array 'name'" or "array 3" to the error. */
void ectl_layout_name(const ectl_layout *layout, size_t array, ectl_error *error);

/* Of what is added to the caller's arrays. */
ectl_status ectl_check_multiple(double factor, ectl_error *error);

#endif

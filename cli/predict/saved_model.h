/* A model.safetensors, read back. */
#ifndef CLI_PREDICT_SAVED_MODEL_H
#define CLI_PREDICT_SAVED_MODEL_H

#include "data/file.h"
#include "data/schema.h"
#include "model/network.h"

typedef struct {
    schema inputs;
    size_t classes; /* 0 for regression */
    const char **class_names;
    double *class_labels; /* as a table has them */
    size_t depth;
    size_t widths[MAX_LAYERS];
    const char *weights[MAX_LAYERS]; /* in the file's memory, and not aligned */
    const char *biases[MAX_LAYERS];  /* all NULL without an intercept */
} saved_model;

bool parse_model_file(arena *memory, const file_contents *file, saved_model *model, failure *why);

/* Returns the parameters, laid out for the storage of this data. */
const float *load_network(arena *memory, const saved_model *model, const table *data, network *net);

#endif

/* Linear, logistic and MLP models: layers with ReLU between them, and a loss. */
#ifndef CLI_MODEL_NETWORK_H
#define CLI_MODEL_NETWORK_H

#include "data/table.h"
#include "model/loss.h"

constexpr int MAX_LAYERS = 16;
constexpr int MAX_WIDTH = 1 << 20;

typedef struct {
    size_t inputs;
    size_t outputs;
    size_t weights_at; /* in the parameters; the biases follow the weights */
    size_t biases_at;
    float bias_unit; /* a bias is its parameter times this; 1 in the first layer */
    bool has_biases;
    bool sparse; /* weights lie as [inputs][outputs], not [outputs][inputs] */
} layer;

typedef struct {
    layer layers[MAX_LAYERS];
    size_t depth;
    size_t dim;
    size_t chunk; /* rows that are taken at a time */
    loss_kind loss;
    float intercept; /* of the first output at the start */
    double gain;     /* of each hidden layer at the start */
} network;

/* `widths` are those of the hidden layers. No classes means regression. */
network network_shape(const table *data, const size_t *widths, size_t hidden, size_t classes,
                      bool with_biases);

/*
 * Fits the start to labels of this mean and standard deviation. Layers that had to grow a lot
 * to reach them would overshoot, and their units die.
 */
void network_suit_labels(network *net, double mean, double spread);

/* The last layer's weights start at zero, so the first loss is known. */
void network_start(const network *net, uint64_t seed, float *x);

/* One thread's working memory. Activations lie as [units][rows]. */
typedef struct {
    float *input;
    float *activations[MAX_LAYERS];
    float *slopes[MAX_LAYERS];
    float *column;
    float *targets;
} workspace;

workspace network_workspace(arena *memory, const network *net);

/* For at most `chunk` rows. They lie in the workspace. */
const float *network_outputs(const network *net, const workspace *room, const float *x,
                             const table *data, row_list rows);

typedef struct {
    const table *data;
    const uint32_t *classes; /* per row; NULL for regression */
} examples;

typedef struct {
    float *values; /* NULL if no gradient is wanted */
    float scale;   /* of each row's share */
    bool adds;     /* to what is there; otherwise that is overwritten */
} gradient_sum;

/* Sums the loss over some rows, and the gradient too if asked. */
score network_run(const network *net, const workspace *room, const float *x, examples source,
                  row_list rows, gradient_sum gradient);

/* Each weight w, but no bias, adds l2 w^2 / 2 + bounded w^2 / (1 + w^2) to the loss. */
typedef struct {
    float l2;
    float bounded;
} penalty;

/* The range of the second derivative of w^2 / (1 + w^2). */
constexpr double LEAST_BEND = -0.5;
constexpr double MOST_BEND = 2;

double network_penalty(const network *net, const float *x, penalty strengths);
void network_add_penalty(const network *net, const float *x, penalty strengths, float *gradient);

#endif

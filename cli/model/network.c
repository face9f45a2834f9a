#include "model/network.h"

#include <math.h>

#include "base/random.h"
#include "base/vectors.h"
#include "model/layer.h"

constexpr int CHUNK_FLOATS = 1 << 16;
constexpr int FEWEST_ROWS = 32;

network network_shape(const table *data, const size_t *widths, size_t hidden, size_t classes,
                      bool with_biases) {
    network net = {.depth = hidden + 1,
                   .gain = 1,
                   .loss = classes == 0   ? SQUARED
                           : classes == 2 ? LOGISTIC
                                          : SOFTMAX};
    size_t inputs = data->features;
    for (size_t i = 0; i < net.depth; i++) {
        size_t outputs = i < hidden ? widths[i] : net.loss == SOFTMAX ? classes : 1;
        net.layers[i] = (layer){inputs,
                                outputs,
                                net.dim,
                                net.dim + inputs * outputs,
                                1,
                                with_biases,
                                i == 0 && data->kind == SPARSE};
        net.dim += (inputs + with_biases) * outputs;
        inputs = outputs;
    }
    size_t in_cache = data->kind == SPARSE ? MAX_CHUNK : CHUNK_FLOATS / data->features;
    net.chunk = smaller(larger(in_cache / FEWEST_ROWS, 1) * FEWEST_ROWS, MAX_CHUNK);
    return net;
}

/* With the biases' units grown too, training goes exactly as it would for small labels. */
void network_suit_labels(network *net, double mean, double spread) {
    const double easiest_spread = 6; /* found by trial */
    net->intercept = (float)mean;
    net->gain = fmax(1, pow(spread / easiest_spread, 1 / (double)net->depth));
    for (size_t i = 0; i < net->depth; i++)
        net->layers[i].bias_unit = (float)pow(net->gain, (double)i);
}

void network_start(const network *net, uint64_t seed, float *x) {
    memset(x, 0, net->dim * sizeof *x);
    const layer *last = &net->layers[net->depth - 1];
    if (last->has_biases)
        x[last->biases_at] = net->intercept / last->bias_unit;
    for (size_t i = 0; i + 1 < net->depth; i++) {
        const layer *hidden = &net->layers[i];
        random_stream random = random_open(seed, FOR_WEIGHTS, 0, i);
        double reach = net->gain * sqrt(6 / (double)hidden->inputs); /* He's rule for ReLU */
        for (size_t at = hidden->weights_at; at < hidden->biases_at; at++)
            x[at] = (float)(reach * (2 * random_uniform(&random) - 1));
    }
}

workspace network_workspace(arena *memory, const network *net) {
    const layer *first = net->layers;
    workspace room = {.input = NEW(memory, float, first->sparse ? 0 : net->chunk * first->inputs),
                      .column = NEW(memory, float, first->outputs),
                      .targets = NEW(memory, float, net->chunk)};
    for (size_t i = 0; i < net->depth; i++) {
        room.activations[i] = NEW(memory, float, net->chunk * net->layers[i].outputs);
        room.slopes[i] = NEW(memory, float, net->chunk * net->layers[i].outputs);
    }
    return room;
}

WIDE static void rectify(float *activations, size_t count) {
    for (size_t i = 0; i < count; i++)
        activations[i] = activations[i] < 0 ? 0 : activations[i];
}

WIDE static void rectify_slopes(const float *restrict activations, float *restrict slopes,
                                size_t count) {
    for (size_t i = 0; i < count; i++)
        slopes[i] = activations[i] > 0 ? slopes[i] : 0;
}

static layer_input input_of(const workspace *room, size_t number, const table *data,
                            row_list rows) {
    return (layer_input){data, rows, number ? room->activations[number - 1] : room->input,
                         number == 0, room->column};
}

const float *network_outputs(const network *net, const workspace *room, const float *x,
                             const table *data, row_list rows) {
    const size_t last = net->depth - 1;
    if (data->kind != SPARSE)
        table_gather(data, rows, room->input);
    for (size_t i = 0; i <= last; i++) {
        layer_forward(&net->layers[i], x, input_of(room, i, data, rows), room->activations[i]);
        if (i < last)
            rectify(room->activations[i], rows.count * net->layers[i].outputs);
    }
    return room->activations[last];
}

static score run_chunk(const network *net, const workspace *room, const float *x, examples source,
                       row_list rows, gradient_sum gradient) {
    const size_t last = net->depth - 1;
    for (size_t i = 0; i < rows.count; i++)
        room->targets[i] = source.classes ? (float)source.classes[rows.rows[i]]
                                          : (float)source.data->labels[rows.rows[i]];
    const float *outputs = network_outputs(net, room, x, source.data, rows);
    score sum = loss_of(net->loss, outputs, net->layers[last].outputs, room->targets, rows.count,
                        gradient.scale, room->slopes[last]);
    for (size_t i = last + 1; gradient.values && i-- > 0;) {
        const layer *current = &net->layers[i];
        layer_gradient(current, input_of(room, i, source.data, rows), room->slopes[i], gradient);
        if (i == 0)
            break;
        layer_backward(current, x, room->slopes[i], rows.count, room->slopes[i - 1]);
        rectify_slopes(room->activations[i - 1], room->slopes[i - 1], rows.count * current->inputs);
    }
    return sum;
}

score network_run(const network *net, const workspace *room, const float *x, examples source,
                  row_list rows, gradient_sum gradient) {
    score total = {0, 0};
    for (size_t at = 0; at < rows.count; at += net->chunk, gradient.adds = true) {
        row_list chunk = {rows.rows + at, smaller(net->chunk, rows.count - at)};
        score sum = run_chunk(net, room, x, source, chunk, gradient);
        total = (score){total.loss + sum.loss, total.correct + sum.correct};
    }
    return total;
}

WIDE static void add_bounded_slopes(const float *restrict weights, float strength,
                                    float *restrict gradient, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float damping = 1 / (1 + weights[i] * weights[i]);
        gradient[i] += 2 * strength * (weights[i] * damping) * damping;
    }
}

void network_add_penalty(const network *net, const float *x, penalty strengths, float *gradient) {
    for (const layer *each = net->layers; each < net->layers + net->depth; each++) {
        const size_t at = each->weights_at;
        if (strengths.l2 > 0)
            add_multiple(gradient + at, strengths.l2, x + at, each->biases_at - at);
        if (strengths.bounded > 0)
            add_bounded_slopes(x + at, strengths.bounded, gradient + at, each->biases_at - at);
    }
}

double network_penalty(const network *net, const float *x, penalty strengths) {
    double sum = 0;
    for (const layer *each = net->layers; each < net->layers + net->depth; each++) {
        sum += (double)strengths.l2 / 2 *
               squared_norm(x + each->weights_at, each->inputs * each->outputs);
        for (size_t at = each->weights_at; strengths.bounded > 0 && at < each->biases_at; at++) {
            const double square = (double)x[at] * (double)x[at];
            sum += (double)strengths.bounded * square / (1 + square);
        }
    }
    return sum;
}

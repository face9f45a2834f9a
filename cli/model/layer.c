#include "model/layer.h"

#include <cblas.h>

/* Only the pthreads build of OpenBLAS has this. Its idle threads spin, and slow our own. */
extern int blas_thread_shutdown_(void) __attribute__((weak));

void keep_blas_to_one_thread() {
    openblas_set_num_threads(1);
    if (blas_thread_shutdown_)
        blas_thread_shutdown_();
}

static inline float bias_of(const layer *self, const float *x, size_t unit) {
    return self->has_biases ? self->bias_unit * x[self->biases_at + unit] : 0;
}

WIDE static void sparse_forward(const layer *self, const float *x, layer_input input,
                                float *outputs) {
    const table *data = input.data;
    const size_t width = self->outputs;
    const float *weights = x + self->weights_at;
    float *restrict sums = input.column;
    for (size_t i = 0; i < input.rows.count; i++) {
        prefetch_sparse_rows(data, input.rows, i);
        const size_t *starts = data->row_starts + input.rows.rows[i];
        if (width == 1) {
            float sum = bias_of(self, x, 0);
            for (size_t at = starts[0]; at < starts[1]; at++)
                sum += data->values[at] * weights[data->columns[at]];
            outputs[i] = sum;
            continue;
        }
        for (size_t unit = 0; unit < width; unit++)
            sums[unit] = bias_of(self, x, unit);
        for (size_t at = starts[0]; at < starts[1]; at++)
            for (size_t unit = 0; unit < width; unit++)
                sums[unit] += data->values[at] * weights[data->columns[at] * width + unit];
        for (size_t unit = 0; unit < width; unit++)
            outputs[unit * input.rows.count + i] = sums[unit];
    }
}

WIDE static void sparse_gradient(const layer *self, layer_input input, const float *slopes,
                                 float *restrict weights) {
    const table *data = input.data;
    const size_t width = self->outputs;
    for (size_t i = 0; i < input.rows.count; i++) {
        const size_t *starts = data->row_starts + input.rows.rows[i];
        if (width == 1) {
            for (size_t at = starts[0]; at < starts[1]; at++)
                weights[data->columns[at]] += data->values[at] * slopes[i];
            continue;
        }
        for (size_t unit = 0; unit < width; unit++)
            input.column[unit] = slopes[unit * input.rows.count + i];
        for (size_t at = starts[0]; at < starts[1]; at++)
            for (size_t unit = 0; unit < width; unit++)
                weights[data->columns[at] * width + unit] += data->values[at] * input.column[unit];
    }
}

void layer_forward(const layer *self, const float *x, layer_input input, float *outputs) {
    if (self->sparse) {
        sparse_forward(self, x, input, outputs);
        return;
    }
    const int rows = (int)input.rows.count;
    const int inputs = (int)self->inputs;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, input.by_row ? CblasTrans : CblasNoTrans,
                (int)self->outputs, rows, inputs, 1, x + self->weights_at, inputs, input.values,
                input.by_row ? inputs : rows, 0, outputs, rows);
    for (size_t unit = 0; unit < self->outputs; unit++) {
        const float bias = bias_of(self, x, unit);
        for (size_t i = 0; i < input.rows.count; i++)
            *outputs++ += bias;
    }
}

/* Eight running sums, which the compiler may keep in one vector without changing the order. */
static float sum_of(const float *values, size_t count) {
    float sums[8] = {};
    size_t i = 0;
    for (; i + 8 <= count; i += 8)
        for (size_t lane = 0; lane < 8; lane++)
            sums[lane] += values[i + lane];
    float total =
        ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
    for (; i < count; i++)
        total += values[i];
    return total;
}

void layer_gradient(const layer *self, layer_input input, const float *slopes,
                    gradient_sum gradient) {
    float *weights = gradient.values + self->weights_at;
    float *biases = gradient.values + self->biases_at;
    const size_t rows = input.rows.count;
    for (size_t unit = 0; self->has_biases && unit < self->outputs; unit++)
        biases[unit] = (gradient.adds ? biases[unit] : 0) +
                       self->bias_unit * sum_of(slopes + unit * rows, rows);
    if (self->sparse) {
        if (!gradient.adds)
            memset(weights, 0, self->inputs * self->outputs * sizeof *weights);
        sparse_gradient(self, input, slopes, weights);
        return;
    }
    const int inputs = (int)self->inputs;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, input.by_row ? CblasNoTrans : CblasTrans,
                (int)self->outputs, inputs, (int)rows, 1, slopes, (int)rows, input.values,
                input.by_row ? inputs : (int)rows, gradient.adds ? 1 : 0, weights, inputs);
}

void layer_backward(const layer *self, const float *x, const float *slopes, size_t rows,
                    float *input_slopes) {
    cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)self->inputs, (int)rows,
                (int)self->outputs, 1, x + self->weights_at, (int)self->inputs, slopes, (int)rows,
                0, input_slopes, (int)rows);
}

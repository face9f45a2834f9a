#include "predict/predictions.h"

#include <float.h>
#include <math.h>

#include "data/numbers.h"
#include "data/remarks.h"
#include "data/scaling.h"
#include "report/csv_rows.h"

typedef struct {
    const saved_model *model;
    const sheet *cells; /* without columns, unless the file is a table */
    size_t *kept;       /* its columns that the model does not use */
    size_t kept_count;
    double *chances; /* of a row's classes */
    FILE *out;
    size_t labelled;
    double score; /* the sum of right answers, or of squared errors */
} writer;

static void write_header(arena *memory, writer *self) {
    const schema *own = &self->cells->own;
    self->kept = NEW(memory, size_t, own->column_count);
    for (size_t i = 0; i < own->column_count; i++) {
        if (own->columns[i].role != IGNORED_COLUMN)
            continue;
        self->kept[self->kept_count++] = i;
        const char *name = own->columns[i].name;
        write_csv_text(self->out, name ? name : title_of(own, i).text);
        fputc(',', self->out);
    }
    fputs("prediction", self->out);
    for (size_t i = 0; i < self->model->classes; i++) {
        fputc(',', self->out);
        write_csv_text(self->out, arena_format(memory, "p(%s)", self->model->class_names[i]));
    }
    fputc('\n', self->out);
}

static bool are_finite(const float *outputs, size_t stride, size_t count) {
    size_t i = 0;
    while (i < count && isfinite(outputs[i * stride]))
        i++;
    return i == count;
}

/* Returns the likeliest. Two classes have one output: the second's lead over the first. */
static size_t weigh_classes(const float *outputs, size_t stride, size_t count, double *chances) {
    size_t best = 0;
    for (size_t i = 0; i < count; i++) {
        chances[i] = count == 2 ? (double)i * outputs[0] : outputs[i * stride];
        best = chances[i] > chances[best] ? i : best;
    }
    const double top = chances[best];
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += chances[i] = exp(chances[i] - top);
    for (size_t i = 0; i < count; i++)
        chances[i] /= total;
    return best;
}

static void write_number(FILE *out, double value, int digits) {
    numeral written;
    fwrite_unlocked(written.text, 1, write_rounded(&written, value, digits), out);
}

static void write_row(writer *self, size_t row, double label, const float *outputs, size_t stride) {
    const saved_model *model = self->model;
    for (const size_t *i = self->kept; i < self->kept + self->kept_count; i++) {
        const uint32_t word = cells_of_row(self->cells, row)[*i].word;
        write_csv_text(self->out,
                       word == NO_WORD ? "" : word_at(&self->cells->own.columns[*i].words, word));
        fputc(',', self->out);
    }
    self->labelled += isnan(label) ? 0 : 1;
    if (model->classes == 0) {
        write_number(self->out, (double)*outputs, FLT_DECIMAL_DIG);
        fputc('\n', self->out);
        self->score += isnan(label) ? 0 : pow(*outputs - label, 2);
        return;
    }
    const size_t best = weigh_classes(outputs, stride, model->classes, self->chances);
    self->score += model->class_labels[best] == label;
    write_csv_text(self->out, model->class_names[best]);
    for (size_t i = 0; i < model->classes; i++) {
        fputc_unlocked(',', self->out);
        write_number(self->out, self->chances[i], FLT_DIG);
    }
    fputc('\n', self->out);
}

bool write_predictions(arena *memory, const saved_model *model, data_file *file, FILE *remarks,
                       FILE *out, failure *why) {
    table data = take_rows(memory, file, &model->inputs);
    if (model->inputs.format == TABLE_FORMAT)
        apply_scaling(scaling_of(memory, &model->inputs), &data, data.values);
    network net;
    const float *x = load_network(memory, model, &data, &net);
    net.chunk = smaller(net.chunk, data.rows);
    const workspace room = network_workspace(memory, &net);
    const row_list all = all_rows(memory, data.rows);
    writer self = {model, &file->cells, .chances = NEW(memory, double, model->classes), .out = out};
    write_header(memory, &self);
    for (size_t first = 0; first < data.rows && !ferror(out); first += net.chunk) {
        const row_list rows = {all.rows + first, smaller(net.chunk, data.rows - first)};
        const float *outputs = network_outputs(&net, &room, x, &data, rows);
        for (size_t i = 0; i < rows.count; i++) {
            if (!are_finite(outputs + i, rows.count, model->widths[model->depth - 1]))
                return REFUSE(why,
                              "%s, row %zu: the model's output is not finite; the row lies far "
                              "outside the training data, or the model is damaged",
                              data.path, first + i + 1);
            write_row(&self, first + i, data.labels[first + i], outputs + i, rows.count);
        }
    }
    if (self.labelled > 0)
        remark(remarks,
               model->classes ? "On %zu rows with a label: accuracy %.2f%%"
                              : "On %zu rows with a label: mean squared error %.6g",
               self.labelled, (model->classes ? 100 : 1) * self.score / (double)self.labelled);
    return true;
}

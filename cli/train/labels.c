/* What the labels mean for the task: classes or quantities, and the loss to beat. */
#include <float.h>

#include "data/numbers.h"
#include "train/supervised.h"

constexpr int MOST_GUESSED_CLASSES = 100; /* more whole-number labels are taken as quantities */
constexpr double MOST_STRANGERS = 0.05;   /* as a share of the test rows */

static bool could_be_guessed(class_list labels) {
    return (labels.count == 1 || could_be_classes(labels)) && labels.count <= MOST_GUESSED_CLASSES;
}

static bool choose_named_classes(arena *memory, const schema *inputs, const model_choice *model,
                                 class_list *classes, failure *why) {
    const vocabulary *names = class_names(inputs);
    if (model->task == TASK_REGRESSION || names->count == 1)
        return REFUSE(why, "%s of %s has %s '%.40s'; give --label for another column",
                      title_of(inputs, inputs->label).text, inputs->path,
                      names->count == 1 ? "nothing to tell apart, as every label is"
                                        : "no quantities for regression, but labels such as",
                      word_at(names, 0));
    *classes = (class_list){NEW(memory, double, names->count), names->count};
    for (size_t i = 0; i < names->count; i++)
        classes->labels[i] = (double)i;
    return true;
}

bool choose_classes(arena *memory, const supervised *self, const model_choice *model,
                    class_list *classes, failure *why) {
    const table *train = &self->data.train;
    *classes = (class_list){};
    if (class_names(&self->data.inputs))
        return choose_named_classes(memory, &self->data.inputs, model, classes, why);
    if (model->task == TASK_REGRESSION)
        return true;
    class_list labels = distinct_labels(memory, train);
    double doubters = model->task == TASK_BY_LABELS && !could_be_guessed(labels);
    sum_over_ranks(self, &doubters, 1);
    if (doubters > 0)
        return true;
    if (is_spread(self) && labels.count <= MAX_CLASSES)
        labels = labels_of_all_ranks(memory, labels);
    if (labels.count == 1)
        return REFUSE(why, "every row of %s has the label %g, so there is nothing to tell apart",
                      train->path, labels.labels[0]);
    if (model->task == TASK_CLASSIFICATION &&
        (!could_be_classes(labels) || labels.count > MAX_CLASSES))
        return REFUSE(
            why,
            "classification needs whole-number labels for at most %d classes, and %s "
            "has %zu labels from %g to %g; for regression give --model linear or --task regression",
            MAX_CLASSES, train->path, labels.count, labels.labels[0],
            labels.labels[labels.count - 1]);
    if (model->task == TASK_CLASSIFICATION || could_be_guessed(labels))
        *classes = labels;
    return true;
}

/* A rare class may have gone wholly to the test. Many such rows mean that the labels differ. */
bool choose_test_rows(arena *memory, supervised *self, bool test_is_own, class_list classes,
                      failure *why) {
    const table *test = self->test.data;
    size_t first = test->rows;
    self->test_rows = (row_list){NEW(memory, uint32_t, test->rows), 0};
    for (size_t row = 0; row < test->rows; row++) {
        if (!self->test.classes || self->test.classes[row] != NO_CLASS)
            self->test_rows.rows[self->test_rows.count++] = (uint32_t)row;
        else
            first = smaller(first, row);
    }
    double counts[] = {(double)(test->rows - self->test_rows.count), (double)test->rows};
    if (test_is_own)
        sum_over_ranks(self, counts, COUNT_OF(counts));
    self->strangers = counts[0];
    if (first == test->rows)
        return true;
    const bool named = class_names(&self->data.inputs);
    failure cause;
    failure_set(&cause, EXIT_BAD_INPUT,
                "%s, row %zu: the label %s%sis none of the training data's %zu classes, as in %.0f "
                "of %.0f rows%s",
                test->path, first + 1, named ? "" : numeral_of(test->labels[first]).text,
                named ? "" : " ", classes.count, counts[0], counts[1],
                named ? "" : "; if they are quantities, give --model linear or --task regression");
    if (counts[0] > MOST_STRANGERS * counts[1])
        return REFUSE(why, "%s", cause.message);
    if (test_is_own || own_rank() == 0)
        fprintf(stderr, "Warning: %s. Those rows count as wrong, and not in the loss.\n",
                cause.message);
    return true;
}

/* The weighted mean of (label - centre) to the given power. */
static double label_moment(arena *memory, const supervised *self, double centre, int power) {
    double *sums = NEW(memory, double, self->base.clients);
    for (size_t client = self->at_hand.first; client < self->at_hand.end; client++) {
        row_list rows = self->shards[client].rows;
        for (size_t i = 0; i < rows.count; i++)
            sums[client] += pow(self->train.data->labels[rows.rows[i]] - centre, power);
    }
    sum_over_ranks(self, sums, self->base.clients);
    double mean = 0;
    for (size_t client = 0; client < self->base.clients; client++)
        mean += row_weight(self, client) * sums[client];
    return mean;
}

static double label_entropy(arena *memory, const supervised *self, size_t classes) {
    double *shares = NEW(memory, double, classes);
    for (size_t client = self->at_hand.first; client < self->at_hand.end; client++) {
        row_list rows = self->shards[client].rows;
        for (size_t i = 0; i < rows.count; i++)
            shares[self->train.classes[rows.rows[i]]] += row_weight(self, client);
    }
    sum_over_ranks(self, shares, classes);
    double entropy = 0;
    for (size_t i = 0; i < classes; i++)
        entropy -= shares[i] > 0 ? shares[i] * log(shares[i]) : 0;
    return entropy;
}

void suit_labels(arena *memory, supervised *self, size_t classes, bool automatic_step) {
    if (classes > 0) {
        self->base.untrained_loss = log((double)classes);
        self->base.constant_loss = label_entropy(memory, self, classes);
        return;
    }
    const double mean = label_moment(memory, self, 0, 1);
    const double variance = label_moment(memory, self, mean, 2);
    /* A linear model with a given step starts at 0, as in the textbooks. */
    if (self->net.depth > 1 || (automatic_step && self->net.layers->has_biases))
        network_suit_labels(&self->net, mean, sqrt(variance));
    self->base.untrained_loss =
        label_moment(memory, self, self->net.intercept, 2) / 2 + 1e-12 * mean * mean + DBL_MIN;
    self->base.constant_loss = variance / 2;
}

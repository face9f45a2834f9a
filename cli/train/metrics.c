#include "train/metrics.h"

#define NAME(field, title) {#field, title, offsetof(metrics, field)}

const metric_name metric_names[METRICS] = {
    [TRAIN_LOSS] = NAME(train_loss, "training loss"),
    [OBJECTIVE] = NAME(objective, "objective"),
    [GRAD_NORM] = NAME(grad_norm, "gradient norm"),
    [TRAIN_ACCURACY] = NAME(train_accuracy, "training accuracy"),
    [TEST_LOSS] = NAME(test_loss, "test loss"),
    [TEST_ACCURACY] = NAME(test_accuracy, "test accuracy"),
    [SUBOPTIMALITY] = NAME(suboptimality, "f - f*"),
};

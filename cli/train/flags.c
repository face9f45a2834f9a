#include "train/flags.h"

#include <float.h>

#define TRAINING .only_in = "train compare"

const option train_flags[TRAIN_FLAGS] = {
    [DATA] = {FLAG("data", "DATA", NULL)},
    [TEST] = {FLAG("test", "DATA", "data to score the model on"), .rival = "holdout"},
    [HOLDOUT] = {FLAG("holdout", "10%", "or: rows to set aside for that"), .rival = "test"},
    [HOLDOUT_FROM] = {FLAG("holdout-from", "WHERE", "the pool of rows, or each of the clients"),
                      .usual = "pool"},
    [MODEL] = {FLAG("model", "NAME", "linear, logistic, mlp:64 or mlp:128,32 (by the labels)")},
    [TASK] = {FLAG("task", "NAME", "of an MLP: regression or classification (by the labels)")},
    [NO_INTERCEPT] = {FLAG("no-intercept", NULL, "for a linear or logistic model")},
    [INIT] = {FLAG("init", "RULE", "usual, or normal: every parameter from N(0, 1)"),
              .usual = "usual"},
    [L2] = {FLAG("l2", "X", "adds X/2 |w|^2 to the loss, intercepts left out"), .usual = "0"},
    [NONCONVEX] = {FLAG("nonconvex", "X", "adds X w^2 / (1 + w^2) for each weight w"),
                   .usual = "0"},
    [CLIENTS] = {FLAG("clients", "N", "how many share the data; under mpirun, one a rank"),
                 .usual = "4"},
    [SPLIT] = {FLAG("split", "RULE", "iid, label:0.5 or dirichlet:0.1"), .usual = "iid"},
    [WEIGHTING] = {FLAG("weighting", "RULE", "of the clients: rows or equal"), .usual = "rows"},
    [PARTICIPATION] = {FLAG("participation", "P", "the share of them that a round samples"),
                       .usual = "1", TRAINING},
    [METHOD] = {FLAG("method", "NAME", "see below"), .usual = "auto"},
    [COMPRESSOR] = {FLAG("compressor", "SPEC", "see below"), .usual = "auto"},
    [DOWNLINK] = {FLAG("downlink", "SPEC",
                       "compresses the direction too; or none, or auto (by the method)"),
                  TRAINING},
    [ETA] = {FLAG("eta", "X", "the weight of the error, or see the method; 0 to 1 (the method's)")},
    [BETA] = {FLAG("beta", "X", "how fast the estimator follows, 0 to 1 (the method's)")},
    [START] = {FLAG("start", "AT", "where the estimator starts: zero or gradient (the method's)")},
    [WARMUP] = {FLAG("warmup", "N", "ec-approximate's rounds of ef21 (a tenth of the run)")},
    [REPEATS] = {FLAG("repeats", "N", "neolithic's batches and compressions in a round (4)")},
    [TOPOLOGY] = {FLAG("topology", "GRAPH", "choco's: complete or ring"), .usual = "complete",
                  TRAINING},
    [ESTIMATOR] = {FLAG("estimator", "SPEC", "in place of the batch's gradient; see below")},
    [STEP] = {FLAG("step", "auto|theory|X", "the step size; 3x is three times auto"),
              .usual = "auto"},
    [REGIME] = {FLAG("regime", "NAME", "of the theorem: nonconvex, convex, pl or strongly-convex")},
    [SCHEDULE] = {FLAG(
                      "schedule", "NAME",
                      "constant, taper, cosine, linear, inverse:N, inverse-sqrt:N or drop:50%,75%"),
                  TRAINING},
    [RAMP] = {FLAG("ramp", "N", "rounds in which the step first rises from 0"), .usual = "0",
              TRAINING},
    [OPTIMIZER] = {FLAG("optimizer", "NAME", "sgd or adamw, as in torch.optim"), .usual = "sgd",
                   TRAINING},
    [COMPRESS] = {FLAG("compress", "WHAT",
                       "the gradient, or the update of each client's optimizer"),
                  .usual = "gradient", TRAINING},
    [MOMENTUM] = {FLAG("momentum", "X", "sgd's (0), or adamw's first beta (0.9)"), TRAINING},
    [WEIGHT_DECAY] = {FLAG("weight-decay", "X", "the optimizer's, on every parameter"),
                      .usual = "0", TRAINING},
    [ITERATE] = {FLAG("iterate", "WHICH", "the model to give: last, mean, weighted or random"),
                 .usual = "last", TRAINING},
    [BATCH] = {FLAG("batch", "N|full", "rows per client and round"), .usual = "32"},
    [EPOCHS] = {FLAG("epochs", "N", "passes over the data (10, and at least 2000 rounds)"),
                .rival = "rounds"},
    [ROUNDS] = {FLAG("rounds", "N", "or: rounds of messages"), .rival = "epochs"},
    [TARGET] = {FLAG("target", "X", "or: the error to reach, or its share of the first (1%)"),
                .only_in = "plan"},
    [SEED] = {FLAG("seed", "N", "for everything that is random"), .usual = "0"},
    [THREADS] = {FLAG("threads", "N", "never changes the result (all CPUs)"), .for_one_call = true},
    [CONFIG] = {FLAG("config", "FILE", "lines of 'name = value'; flags win over them"),
                .for_one_call = true},
    [OUT] = {FLAG("out", "DIR", "saves the model, metrics.csv, config.ini and checkpoints"),
             TRAINING, .for_one_call = true},
    [OVERWRITE] = {FLAG("overwrite", NULL, "lets --out replace an earlier run"), TRAINING,
                   .for_one_call = true},
    [RESUME] = {FLAG("resume", NULL, "goes on from the checkpoint in --out, if there is one"),
                .only_in = "train", .for_one_call = true},
    [CHECKPOINT_EVERY] = {FLAG("checkpoint-every", "S", "seconds between checkpoints in --out"),
                          .usual = "300", .only_in = "train", .for_one_call = true},
    [LOG_EVERY] = {FLAG("log-every", "N", "rounds between rows of metrics.csv (a 20th of the run)"),
                   TRAINING},
    [JSON] = {FLAG("json", NULL, "prints the summary as one JSON object"), .for_one_call = true},
    [HELP] = {FLAG("help", NULL, "prints this"), .for_one_call = true},
};

const char *plainest_value(arena *memory, size_t flag, const char *value) {
    double number;
    if (value && flag != SEED && flag != DATA && parse_real(value, 0, DBL_MAX, &number))
        value = arena_format(memory, "%.15g", number);
    return value && train_flags[flag].usual && strcmp(value, train_flags[flag].usual) == 0 ? NULL
                                                                                           : value;
}

/* A model's answers for the rows of a file, as CSV. */
#ifndef CLI_PREDICT_PREDICTIONS_H
#define CLI_PREDICT_PREDICTIONS_H

#include "data/load.h"
#include "predict/saved_model.h"

/* It remarks on the score, if rows have labels. */
bool write_predictions(arena *memory, const saved_model *model, data_file *file, FILE *remarks,
                       FILE *out, failure *why);

#endif

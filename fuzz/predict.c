/* A model.safetensors, and rows for it to predict. */
#include "data_files.h"
#include "predict/predictions.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    arena memory = {};
    ectl_bytes input = {data, size};
    const file_contents saved = contents_of(&memory, "model", take_part(&input));
    const reading how = {.predicts = true, .remarks = nowhere()};
    saved_model model;
    data_file file = {};
    failure why = {};
    if (!parse_model_file(&memory, &saved, &model, &why))
        REQUIRE(why.exit_code == EXIT_BAD_INPUT);
    else if (parse_bytes(&memory, "rows", input, &how, &model.inputs, &file))
        REQUIRE(write_predictions(&memory, &model, &file, nowhere(), nowhere(), &why) ||
                why.exit_code == EXIT_BAD_INPUT);
    arena_release(&file.memory);
    arena_release(&memory);
    return 0;
}

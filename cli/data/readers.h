/* The file formats. `like` is the training data's schema, or NULL if this is the training data. */
#ifndef CLI_DATA_READERS_H
#define CLI_DATA_READERS_H

#include "data/file.h"
#include "data/sheet.h"

/* What a file holds: a sheet if it is a table, and otherwise rows. It starts zeroed. */
typedef struct {
    arena memory;
    data_format format;
    table rows;
    sheet cells;
} data_file;

/* Of any format. It takes over the memory of the contents, and may read labels beside them. */
bool parse_data(arena *bytes, file_contents file, const reading *how, const schema *like,
                data_file *data, failure *why);

/* These take decoded text. A file that is `like` another drops the features beyond that one's. */
bool looks_like_libsvm(const file_contents *file);
bool parse_libsvm(arena *memory, const file_contents *file, const reading *how, const schema *like,
                  table *data, failure *why);
bool parse_csv(arena *memory, const file_contents *file, const reading *how, const schema *like,
               sheet *cells, failure *why);

#endif

/* Where the table lies in a text file, judged by its first rows. */
#ifndef CLI_DATA_LAYOUT_H
#define CLI_DATA_LAYOUT_H

#include "data/cells.h"
#include "data/csv_cursor.h"
#include "data/reading.h"
#include "data/schema.h"

typedef struct {
    char separator;
    size_t width;
    size_t title_lines;
    const csv_row *header; /* or NULL */
    text_place body;
} table_layout;

/* `like` is the training data's, or NULL if this is that. */
bool find_layout(arena *memory, const file_contents *file, const reading *how,
                 const cell_rules *rules, const schema *like, table_layout *layout, failure *why);

#endif

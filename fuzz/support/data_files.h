/* What the targets for the readers of data share. */
#ifndef FUZZ_DATA_FILES_H
#define FUZZ_DATA_FILES_H

#include "data/load.h"
#include "fuzzing.h"

/* Takes the input up to the first "====", which parts one file from the next. */
ectl_bytes take_part(ectl_bytes *input);

/* The name is of a file in the scratch folder, which need not exist. */
bool parse_bytes(arena *memory, const char *name, ectl_bytes bytes, const reading *how,
                 const schema *like, data_file *file);

file_contents contents_of(arena *memory, const char *path, ectl_bytes bytes);

/* Reads a training file, and then the other as a test file and as rows to predict. */
void read_both(const char *name, ectl_bytes training, ectl_bytes other, reading how);

/* Features, their labels unless that part is empty, and other features. */
void read_arrays(const char *name, const char *labels_name, ectl_bytes input, reading how);

/* Where remarks and predictions go. */
FILE *nowhere();

#endif

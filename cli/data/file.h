/* A file's bytes, in memory. */
#ifndef CLI_DATA_FILE_H
#define CLI_DATA_FILE_H

#include "base/arena.h"
#include "base/basics.h"
#include "base/failure.h"

/* So many zeros follow a text, which can then be read that many bytes at a time. */
constexpr int PADDING = 16;

typedef struct {
    const char *path;
    char *bytes; /* padded */
    size_t size;
} file_contents;

/* Plain, or compressed by gzip, bzip2 or xz. */
bool read_file(arena *memory, const char *path, file_contents *file, failure *why);

/* Turns it into UTF-8 without a byte-order mark. `encoding` is a name for iconv, or NULL. */
bool decode_text(arena *memory, file_contents *file, const char *encoding, failure *why);

static inline bool ends_line(char c) {
    return c == '\n' || c == '\r' || c == '\0';
}

/* A line ends in LF, CRLF or CR. */
static inline const char *next_line(const char *at) {
    if (!ends_line(*at))
        at += strcspn(at, "\r\n");
    at += *at == '\r';
    return at + (*at == '\n');
}

#endif

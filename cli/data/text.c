#include <iconv.h>

#include "data/file.h"
#include "data/limits.h"

static size_t line_at(const char *text, const char *place) {
    size_t line = 1;
    for (; text < place; text++)
        line += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return line;
}

static bool convert(arena *memory, file_contents *file, const char *encoding, failure *why) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return REFUSE(why, "--encoding takes a name that iconv -l lists, not '%s'", encoding);
    size_t room = 4 * file->size;
    char *text = NEW(memory, char, room + PADDING);
    char *end = text;
    const bool whole = iconv(converter, &file->bytes, &file->size, &end, &room) != (size_t)-1;
    iconv(converter, nullptr, nullptr, &end, &room);
    iconv_close(converter);
    *file = (file_contents){file->path, text, (size_t)(end - text)};
    return whole || REFUSE(why, "%s, line %zu: this is not %s; give another --encoding", file->path,
                           line_at(text, end), encoding);
}

/* Leaps from line end to line end, as far as the limit allows. */
static bool check_lines(const file_contents *file, failure *why) {
    for (size_t start = 0, end; file->size - start > MAX_LINE; start = end + 1) {
        for (end = start + MAX_LINE; !ends_line(file->bytes[end]); end--)
            if (end == start)
                return REFUSE(why, "%s, line %zu: it is longer than the limit of %d MiB",
                              file->path, line_at(file->bytes, file->bytes + start),
                              MAX_LINE >> 20);
    }
    return true;
}

bool decode_text(arena *memory, file_contents *file, const char *encoding, failure *why) {
    static const char mark[] = "\xef\xbb\xbf";
    if (encoding && !convert(memory, file, encoding, why))
        return false;
    if (after_prefix(file->bytes, mark)) {
        file->bytes += strlen(mark);
        file->size -= strlen(mark);
    }
    const char *zero = memchr(file->bytes, '\0', file->size);
    if (zero)
        return REFUSE(why,
                      "%s, line %zu: a zero byte, so this is not IDX, .npy, or text in UTF-8; save "
                      "a workbook or an archive as CSV, and for other text give --encoding, such "
                      "as UTF-16",
                      file->path, line_at(file->bytes, zero));
    return check_lines(file, why);
}

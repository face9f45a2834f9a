/* NumPy's format: a magic word, a version, a length, a Python dict of that length, the numbers. */
#include <ctype.h>
#include <stdlib.h>

#include "data/tensor.h"

static const char MAGIC[] = "\x93NUMPY";

constexpr int VERSION_AT = sizeof MAGIC - 1;
constexpr int LENGTH_AT = VERSION_AT + 2;

/* Where the value of the key begins, or an empty text. */
static const char *value_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    const char *colon = found ? strchr(found, ':') : nullptr;
    return colon ? colon + 1 + strspn(colon + 1, " ") : "";
}

static bool parse_type(const char *text, number_type *type) {
    if (strlen(text) < 5 || !strchr("'\"", text[0]) || text[4] != text[0])
        return false;
    *type = (number_type){text[2], (uint8_t)(text[3] - '0'), text[1] == '>'};
    return strchr("fiub", type->kind) && strchr(type->kind == 'f' ? "248" : "1248", text[3]);
}

/* Python 2 wrote an L after each length. */
static bool parse_shape(const char *text, tensor *opened) {
    if (*text++ != '(')
        return false;
    for (char *end; isdigit((unsigned char)*text) && opened->axes < MOST_AXES;
         text = end + strspn(end, "L, "))
        opened->shape[opened->axes++] = strtoull(text, &end, 10);
    if (opened->axes < 2) {
        opened->shape[1] = opened->axes > 0 ? opened->shape[0] : 1;
        opened->shape[0] = 1;
        opened->axes = 2;
    }
    return *text == ')';
}

static bool parse_header(const char *header, tensor *opened, failure *why) {
    const char *order = value_of(header, "fortran_order");
    const char *type = value_of(header, "descr");
    opened->first_axis_fastest = after_prefix(order, "True");
    if (!*type || !(opened->first_axis_fastest || after_prefix(order, "False")) ||
        !parse_shape(value_of(header, "shape"), opened))
        return REFUSE(why, "%s has a damaged header", opened->path);
    return parse_type(type, &opened->type) ||
           REFUSE(why, "%s holds no plain real numbers; save array.astype('float32')",
                  opened->path);
}

bool is_npy(const file_contents *file) {
    return after_prefix(file->bytes, MAGIC);
}

bool open_npy(const file_contents *file, tensor *opened, failure *why) {
    const uint8_t *bytes = (const uint8_t *)file->bytes;
    if (after_prefix(file->bytes, "PK"))
        return REFUSE(why,
                      "%s is a zip archive, as numpy.savez and torch.save write; save one array "
                      "with numpy.save",
                      file->path);
    if (!is_npy(file))
        return REFUSE(why, "%s is not a .npy file, as numpy.save writes", file->path);
    const size_t start = LENGTH_AT + (bytes[VERSION_AT] == 1 ? 2 : 4);
    const size_t length =
        file->size < start ? 0 : read_unsigned(bytes + LENGTH_AT, start - LENGTH_AT, false);
    if (file->size < start + length)
        return REFUSE(why, "%s is truncated within its header", file->path);
    if (bytes[VERSION_AT] < 1 || bytes[VERSION_AT] > 3)
        return REFUSE(why, "%s has version %d of the .npy format, and we read 1 to 3", file->path,
                      bytes[VERSION_AT]);
    *opened = (tensor){.path = file->path};
    arena working = {};
    char *header = memcpy(NEW(&working, char, length + 1), bytes + start, length);
    const bool parsed = parse_header(header, opened, why);
    arena_release(&working);
    return parsed && tensor_locate(opened, file, start + length, why);
}

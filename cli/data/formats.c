/* Tells a file's format by its contents, and hands it to that format's reader. */
#include "data/paths.h"
#include "data/readers.h"
#include "data/tensor.h"

static const char *const format_names[FORMATS] = {"LIBSVM text", "images", "a table"};

static bool check_format(const char *path, data_format format, const reading *how,
                         const schema *like, failure *why) {
    if (like && like->format != format)
        return REFUSE(
            why, "%s holds %s, but %s is of %s", path, format_names[format], like->path,
            format_names[like->format]); /* NOLINT(*-security.ArrayBound): it is checked */
    if (how->has_first_index && format != LIBSVM_FORMAT)
        return REFUSE(why, "--first-index is for LIBSVM text, and %s holds %s", path,
                      format_names[format]);
    return format == TABLE_FORMAT || !how->flag_for_tables ||
           REFUSE(why, "--%s is for tables, and %s holds %s", how->flag_for_tables, path,
                  format_names[format]);
}

static bool open_array(const file_contents *file, tensor *opened, failure *why) {
    return is_npy(file) ? open_npy(file, opened, why) : open_idx(file, opened, why);
}

static bool parse_arrays(arena *bytes, const file_contents *file, const reading *how,
                         const schema *like, data_file *data, failure *why) {
    tensor x;
    tensor y;
    if (!open_array(file, &x, why))
        return false;
    const bool are_images = is_idx(file) || x.axes > 2 || (like && like->format == IMAGE_FORMAT);
    data->format = are_images ? IMAGE_FORMAT : TABLE_FORMAT;
    const char *path = nullptr;
    file_contents labels;
    if (!check_format(file->path, data->format, how, like, why) ||
        (!how->label &&
         !find_labels(bytes, file->path, are_images && !how->predicts, &path, why)) ||
        (path && !(read_file(bytes, path, &labels, why) && open_array(&labels, &y, why))))
        return false;
    if (!are_images)
        return take_table(&data->memory, &x, path ? &y : nullptr, how, like, &data->cells, why);
    if (like && like->features != x.row_length)
        return REFUSE(why, "%s has %zu features, but %s has %zu", file->path, x.row_length,
                      like->path, like->features);
    if (!take_images(&data->memory, &x, path ? &y : nullptr, &data->rows, why))
        return false;
    if (data->rows.kind == PIXELS)
        arena_absorb(&data->memory, bytes);
    return true;
}

static bool parse_text(arena *bytes, file_contents *file, const reading *how, const schema *like,
                       data_file *data, failure *why) {
    if (!decode_text(bytes, file, how->encoding, why))
        return false;
    const bool is_table = like && like->format != IMAGE_FORMAT
                              ? like->format == TABLE_FORMAT
                              : how->separator || has_ending(file->path, ".csv") ||
                                    has_ending(file->path, ".tsv") || !looks_like_libsvm(file);
    data->format = is_table ? TABLE_FORMAT : LIBSVM_FORMAT;
    return check_format(file->path, data->format, how, like, why) &&
           (is_table ? parse_csv(&data->memory, file, how, like, &data->cells, why)
                     : parse_libsvm(&data->memory, file, how, like, &data->rows, why));
}

bool parse_data(arena *bytes, file_contents file, const reading *how, const schema *like,
                data_file *data, failure *why) {
    const bool parsed = is_idx(&file) || is_npy(&file)
                            ? parse_arrays(bytes, &file, how, like, data, why)
                            : parse_text(bytes, &file, how, like, data, why);
    arena_release(bytes);
    return parsed;
}

/* MNIST's format: two zero bytes, a type, the number of axes, their lengths, and the numbers. */
#include "data/tensor.h"

static number_type type_of(uint8_t code) {
    static const number_type types[] = {[0x08] = {'u', 1, true}, [0x09] = {'i', 1, true},
                                        [0x0b] = {'i', 2, true}, [0x0c] = {'i', 4, true},
                                        [0x0d] = {'f', 4, true}, [0x0e] = {'f', 8, true}};
    return types[code < COUNT_OF(types) ? code : 0];
}

bool is_idx(const file_contents *file) {
    const uint8_t *bytes = (const uint8_t *)file->bytes;
    return file->size >= 4 && bytes[0] == 0 && bytes[1] == 0 && type_of(bytes[2]).size > 0 &&
           bytes[3] > 0;
}

bool open_idx(const file_contents *file, tensor *opened, failure *why) {
    if (!is_idx(file))
        return REFUSE(why, "%s is not an IDX file", file->path);
    const uint8_t *bytes = (const uint8_t *)file->bytes;
    const size_t header_size = 4 + (size_t)4 * bytes[3];
    if (file->size < header_size)
        return REFUSE(why, "%s is truncated within its header", file->path);
    *opened = (tensor){.path = file->path, .type = type_of(bytes[2]), .axes = bytes[3]};
    for (size_t i = 0; i < opened->axes; i++)
        opened->shape[i] = read_unsigned(bytes + 4 + 4 * i, 4, true);
    return tensor_locate(opened, file, header_size, why);
}

/* zlib reads the file, as libarchive does not verify gzip's checksum. The rest passes through. */
#include "data/file.h"

#include <archive.h>
#include <errno.h>
#include <sys/stat.h>
#include <zlib.h>

#include "data/limits.h"

constexpr int BLOCK = 1 << 17;

typedef struct {
    gzFile file;
    char block[BLOCK];
} source;

static la_ssize_t read_block(struct archive *unpacker, void *context, const void **block) {
    source *from = context;
    *block = from->block;
    int size = gzread(from->file, from->block, BLOCK);
    int status;
    gzerror(from->file, &status);
    if (status == Z_OK)
        return size;
    archive_set_error(unpacker, EIO, "%s",
                      status == Z_ERRNO ? strerror(errno) : "it is truncated or damaged");
    return ARCHIVE_FATAL;
}

static bool refuse_damage(struct archive *unpacker, const char *path, failure *why) {
    const char *cause = archive_error_string(unpacker);
    return REFUSE(why, "cannot read %s: %s", path, cause ? cause : "it is truncated or damaged");
}

/* `on_disk` is 0 for a pipe. */
static bool check_size(const char *path, size_t size, size_t on_disk, failure *why) {
    if (size <= FREE_UNPACKED_BYTES)
        return true;
    if (on_disk > 0 && (size - FREE_UNPACKED_BYTES) / UNPACKED_BYTES_PER_BYTE > on_disk)
        return REFUSE(why,
                      "%s unpacks to more than the limit of %d MiB and %d times its own size; if "
                      "that is right, unpack it first",
                      path, FREE_UNPACKED_BYTES >> 20, UNPACKED_BYTES_PER_BYTE);
    return (double)size <= memory_of_machine() / 2 ||
           REFUSE(why, "%s holds more than the limit of half this machine's memory, %.3g GB", path,
                  memory_of_machine() / 2e9);
}

static bool unpack(arena *memory, struct archive *unpacker, source *from, size_t on_disk,
                   file_contents *file, failure *why) {
    archive_read_support_filter_bzip2(unpacker);
    archive_read_support_filter_xz(unpacker);
    archive_read_support_format_raw(unpacker);
    archive_read_support_format_empty(unpacker);
    if (archive_read_open(unpacker, from, nullptr, read_block, nullptr) != ARCHIVE_OK)
        return refuse_damage(unpacker, file->path, why);
    struct archive_entry *entry;
    const int status = archive_read_next_header(unpacker, &entry);
    for (la_ssize_t got = 1; status == ARCHIVE_OK && got > 0;) {
        GROW(memory, file->bytes, larger(file->size, on_disk) + BLOCK + PADDING);
        got = archive_read_data(unpacker, file->bytes + file->size, BLOCK);
        if (got < 0)
            return refuse_damage(unpacker, file->path, why);
        file->size += (size_t)got;
        memset(file->bytes + file->size, 0, PADDING);
        if (!check_size(file->path, file->size, on_disk, why))
            return false;
    }
    if (archive_error_string(unpacker) || (status != ARCHIVE_OK && status != ARCHIVE_EOF))
        return refuse_damage(unpacker, file->path, why);
    return file->size > 0 || REFUSE(why, "%s is empty", file->path);
}

bool read_file(arena *memory, const char *path, file_contents *file, failure *why) {
    struct stat facts;
    const size_t on_disk =
        stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? (size_t)facts.st_size : 0;
    if (!check_size(path, on_disk, on_disk, why))
        return false;
    source *from = NEW(memory, source, 1);
    from->file = gzopen(path, "rb");
    if (!from->file)
        return REFUSE(why, "cannot open %s: %s", path, strerror(errno));
    gzbuffer(from->file, BLOCK / 2);
    *file = (file_contents){.path = path};
    struct archive *unpacker = archive_read_new();
    const bool read = unpack(memory, unpacker, from, on_disk, file, why);
    archive_read_free(unpacker);
    gzclose(from->file);
    return read;
}

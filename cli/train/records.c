/* docs/message-format.md is the specification. */
#include "train/records.h"

#include <errno.h>
#include <sys/stat.h>

constexpr int MAGIC_SIZE = 4;
constexpr int VERSION = 1;
constexpr int BLOCK = 1 << 20;

static const uint8_t HEAD[] = {'E', 'C', 'T', 'K', VERSION};

static void start_hash(records *file) {
    file->hash = XXH3_createState();
    if (!file->hash)
        run_out_of_memory(1, BLOCK);
    XXH3_64bits_reset(file->hash);
}

static void write_bytes(records *file, const void *data, size_t size) {
    if (!file->target.file || size == 0)
        return;
    XXH3_64bits_update(file->hash, data, size);
    fwrite(data, 1, size, file->target.file);
}

void records_create(records *file, const char *folder) {
    *file = (records){};
    start_hash(file);
    if (own_rank() == 0)
        file->target = draft_open(&file->memory, folder, CHECKPOINT_NAME);
    write_bytes(file, HEAD, sizeof HEAD);
}

static ectl_bytes carry(records *file, size_t from, size_t to, ectl_bytes record) {
    if (from == to)
        return own_rank() == to ? record : (ectl_bytes){};
    ectl_bytes *outgoing = GROW(&file->memory, file->outgoing, rank_count());
    for (size_t rank = 0; rank < rank_count(); rank++)
        outgoing[rank] =
            own_rank() == from && (to == rank || to == EVERY_RANK) ? record : (ectl_bytes){};
    return ranks_trade(&file->box, outgoing)[from];
}

void records_put(records *file, size_t from_rank, const void *data, size_t size) {
    const ectl_bytes record = carry(file, from_rank, 0, (ectl_bytes){data, size});
    write_bytes(file, &(uint64_t){record.size}, sizeof(uint64_t));
    write_bytes(file, record.data, record.size);
}

bool records_publish(records *file, failure *why) {
    write_bytes(file, &(uint64_t){XXH3_64bits_digest(file->hash)}, sizeof(uint64_t));
    const bool published = own_rank() > 0 || drafts_publish(&file->target, 1, why);
    file->target.file = nullptr;
    records_close(file);
    return published;
}

static bool has_its_checksum(records *file, uint64_t size) {
    uint64_t stored;
    if (size < sizeof HEAD + sizeof stored || fseek(file->target.file, 0, SEEK_SET) != 0)
        return false;
    start_hash(file);
    GROW(&file->memory, file->room, BLOCK);
    for (uint64_t left = size - sizeof stored, piece; left > 0; left -= piece) {
        piece = smaller(left, BLOCK);
        if (fread(file->room, 1, piece, file->target.file) != piece)
            return false;
        XXH3_64bits_update(file->hash, file->room, piece);
    }
    file->left = size - sizeof HEAD - sizeof stored;
    return fread(&stored, sizeof stored, 1, file->target.file) == 1 &&
           stored == XXH3_64bits_digest(file->hash);
}

bool records_open(records *file, const char *folder, failure *why) {
    *file = (records){};
    if (own_rank() > 0)
        return true;
    const char *path = arena_format(&file->memory, "%s/" CHECKPOINT_NAME, folder);
    FILE *source = file->target.file = fopen(path, "rb");
    struct stat facts;
    if (!source || fstat(fileno(source), &facts) != 0)
        return REFUSE(why, "cannot open %s: %s", path, strerror(errno));
    uint8_t head[sizeof HEAD];
    const bool has_head = fread(head, sizeof head, 1, source) == 1;
    if (has_head && memcmp(head, HEAD, MAGIC_SIZE) != 0)
        return REFUSE(why, "%s is not a checkpoint: it does not start with \"ECTK\"", path);
    if (has_head && head[MAGIC_SIZE] != VERSION)
        return REFUSE(why, "%s has format version %u, and this econtrol reads version %u", path,
                      head[MAGIC_SIZE], VERSION);
    return (has_its_checksum(file, (uint64_t)facts.st_size) &&
            fseek(source, sizeof HEAD, SEEK_SET) == 0) ||
           REFUSE(why,
                  "%s is truncated or damaged: its checksum does not match; restore it, or start "
                  "again with --overwrite",
                  path);
}

static ectl_bytes read_record(records *file) {
    uint64_t size;
    if (file->left < sizeof size || fread(&size, sizeof size, 1, file->target.file) != 1 ||
        size > file->left - sizeof size)
        return (ectl_bytes){};
    file->left -= sizeof size + size;
    GROW(&file->memory, file->room, size);
    return (ectl_bytes){file->room, fread(file->room, 1, size, file->target.file)};
}

ectl_bytes records_take(records *file, size_t to_rank) {
    return carry(file, 0, to_rank, read_record(file));
}

void records_close(records *file) {
    if (file->target.file)
        fclose(file->target.file);
    XXH3_freeState(file->hash);
    arena_release(&file->box.memory);
    arena_release(&file->memory);
}

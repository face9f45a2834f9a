#include "report/drafts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/basics.h"

static bool make_folders(char *path) {
    for (char *slash = strchr(path + (*path != '\0'), '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

bool make_folder(arena *memory, const char *folder, failure *why) {
    return (make_folders(arena_format(memory, "%s", folder)) &&
            access(arena_format(memory, "%s/.", folder), W_OK) == 0) ||
           REFUSE(why, "cannot write to the folder %s: %s", folder, strerror(errno));
}

draft draft_open(arena *memory, const char *folder, const char *name) {
    const char *path = arena_format(memory, "%s/.%s.%ld", folder, name, (long)getpid());
    const char *final_path = arena_format(memory, "%s/%s", folder, name);
    unlink(path);
    return (draft){fopen(path, "wbx"), path, final_path, folder};
}

static bool close_whole(FILE *file) {
    const bool written = fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0;
    return fclose(file) == 0 && written;
}

/* So that the new names outlast a power cut. */
static void sync_folder(const char *folder) {
    const int handle = open(folder, O_RDONLY);
    if (handle < 0)
        return;
    fsync(handle);
    close(handle);
}

static bool explain(const draft *failed, failure *why) {
    return GIVE_UP(why, "cannot save %s: %s", failed->final_path, strerror(errno));
}

bool drafts_publish(const draft *drafts, size_t count, failure *why) {
    bool whole = true;
    for (size_t i = 0; i < count; i++)
        if (!(drafts[i].file && close_whole(drafts[i].file)) && whole)
            whole = explain(&drafts[i], why);
    for (size_t i = 0; i < count; i++) {
        if (whole && rename(drafts[i].path, drafts[i].final_path) != 0)
            whole = explain(&drafts[i], why);
        if (!whole)
            unlink(drafts[i].path);
    }
    if (whole && count > 0)
        sync_folder(drafts->folder);
    return whole;
}

void draft_discard(draft unwanted) {
    fclose(unwanted.file);
    unlink(unwanted.path);
}

void remove_stale_drafts(arena *memory, const char *folder, const char *name) {
    const char *prefix = arena_format(memory, ".%s.", name);
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *process = after_prefix(entry->d_name, prefix);
        if (process && *process && process[strspn(process, "0123456789")] == '\0')
            unlink(arena_format(memory, "%s/%s", folder, entry->d_name));
    }
    if (listing)
        closedir(listing);
}

/* base/file.h, under the real settings, progress, store and folders: only what is stored lasts. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "base/file.h"
#include "node.h"

static struct stored_file {
    char path[64], text[8192];
} files[24];

static struct stored_file *find_file(const char *path)
{
    EACH (file, files)
        if (sg_equal(file->path, path))
            return file;
    return NULL;
}

static enum folder folder_of(const char *path)
{
    return sg_starts_with(path, guard->run_dir) ? RUN_FOLDER : STATE_FOLDER;
}

void empty_folder(enum folder folder)
{
    EACH (file, files)
        if (folder_of(file->path) == folder)
            file->path[0] = '\0';
}

bool has_progress_file(void)
{
    return find_file("state/progress");
}

bool is_stored_as_closed(void)
{
    const struct stored_file *file = find_file("state/progress");

    return file && (strstr(file->text, "\"phase\":\"acting") ||
                    strstr(file->text, "\"phase\":\"verifying") ||
                    strstr(file->text, "\"phase\":\"failed"));
}

static bool fail_with(int cause)
{
    errno = cause;
    return false;
}

static char *copy_bytes(const char *bytes, size_t size, size_t *length)
{
    char *copy = sg_allocate(guard, size + 1);

    if (length)
        *length = size;
    return copy ? memcpy(copy, bytes, size) : NULL;
}

char *sg_file_load(struct slurmguard *guard, const char *path, size_t *length)
{
    static const char arguments[] = "slurmd\0--systemd";
    const struct stored_file *file = find_file(path);
    const char *text = file ? file->text : NULL;

    if (sg_ends_with(path, "/cmdline"))
        return copy_bytes(arguments, sizeof(arguments), length);
    if (sg_ends_with(path, "/environ"))
        text = "";
    else if (sg_equal(path, guard->boot_id_file))
        text = sg_text(guard, "boot-%" PRIu64, node.booted_at);
    else if (sg_equal(path, guard->config_file))
        text = sg_text(guard, "%s%s", node.config, strikes(BAD_CONFIG, EVERYTHING) ? "typo" : "");
    errno = ENOENT;
    return text ? copy_bytes(text, strlen(text), length) : NULL;
}

ssize_t sg_file_read(const char *path, char *text, size_t size)
{
    errno = ENOENT;
    return -1;
}

int sg_folder_write_error(const char *folder)
{
    return strikes(READ_ONLY, folder_of(folder))   ? EROFS
           : strikes(DISK_FULL, folder_of(folder)) ? ENOSPC
                                                   : 0;
}

bool sg_file_store(const char *path, const char *text, mode_t mode)
{
    bool is_progress = sg_equal(path, "state/progress");
    const char *effect = is_progress ? "storing the progress" : "storing another file";

    before_effect(effect);

    int cause = sg_folder_write_error(path);
    struct stored_file *file = find_file(find_file(path) ? path : "");

    count_if(cause && is_progress && slurmd_service->is_ours, "store fails", "behind the fence");
    if (is_progress) {
        const char *phase = strstr(text, "\"phase\"");

        trace("we %s %.*s", cause ? "cannot store" : "store", (int)strcspn(phase, ","), phase);
    }
    if (cause)
        return fail_with(cause);
    promise(file && SG_COPY(file->path, path) && SG_COPY(file->text, text),
            "stored more than the simulated disk holds");
    if (is_progress && strstr(text, "\"phase\":\"failed"))
        node.failed_at = node.now;
    if (is_progress && (strstr(text, "\"cancelled\"") || strstr(text, "\"ended\"")))
        accept_failure();
    after_effect(effect);
    return !strikes(SYNC_FAILS, folder_of(path)) || fail_with(EIO);
}

bool sg_file_remove(const char *path)
{
    before_effect("removing a file");

    struct stored_file *file = find_file(path);

    if (file && strikes(READ_ONLY, folder_of(path)))
        return fail_with(EROFS);
    trace("we remove %s", path);
    if (file)
        file->path[0] = '\0';
    after_effect("removing a file");
    return true;
}

bool sg_folder_make(const char *path, mode_t mode)
{
    return true;
}

/* One process runs at a time, so the lock is always free. */
int sg_file_lock(const char *path, sg_usec timeout)
{
    return INT_MAX; /* a descriptor that a simulated death does not leak */
}

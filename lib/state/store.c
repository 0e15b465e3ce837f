#include "state/store.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"

const char *sg_run_path(struct slurmguard *guard, const char *name)
{
    return sg_text(guard, "%s/%s", guard->run_dir, name);
}

const char *sg_state_path(struct slurmguard *guard, const char *name)
{
    return sg_text(guard, "%s/%s", guard->state_dir, name);
}

/* NULL if there is no such file, and "" if it cannot be read. */
static const char *read_text(struct slurmguard *guard, const char *path)
{
    const char *text = sg_file_load(guard, path, NULL);

    if (text)
        return text;
    return (errno == ENOENT || errno == ENOTDIR) && sg_pool_is_whole(guard, NULL) ? NULL : "";
}

enum sg_content sg_load(struct slurmguard *guard, const char *path, const struct sg_schema *schema,
                        void *object)
{
    const char *json = read_text(guard, path);

    if (sg_decode(guard, schema, json, object))
        return SG_SOUND;
    return json ? SG_UNREADABLE : SG_ABSENT;
}

bool sg_save(struct slurmguard *guard, const char *path, const struct sg_schema *schema,
             const void *object, struct sg_error *error)
{
    const char *stored = read_text(guard, path);
    const char *json = object ? sg_encode(guard, schema, object) : NULL;

    if (!sg_pool_is_whole(guard, error))
        return false;
    if (!json)
        return !stored || sg_file_remove(path) ||
               sg_fail(error, "cannot remove %s: %s", path, strerror(errno));
    return (stored && sg_equal(stored, json)) || sg_file_store(path, json, 0600) ||
           sg_fail(error, "cannot write %s: %s", path, strerror(errno));
}

static bool make(const char *path, struct sg_error *error)
{
    return sg_folder_make(path, 0700) ||
           sg_fail(error, "cannot make %s: %s", path, strerror(errno));
}

bool sg_folders_make(struct slurmguard *guard, struct sg_error *error)
{
    /* A request does not need this one; whatever does will say so. */
    make(guard->state_dir, NULL);
    make(sg_text(guard, "%s/" SG_TASKS_FOLDER, guard->state_dir), NULL);
    return make(guard->run_dir, error) &&
           make(sg_text(guard, "%s/" SG_REQUESTS_FOLDER, guard->run_dir), error);
}

static bool is_writable(const char *folder, struct sg_error *error)
{
    int cause = sg_folder_write_error(folder);

    /* A missing one is made when it is needed. */
    return !cause || cause == ENOENT ||
           sg_fail(error, "cannot write in %s: %s", folder, strerror(cause));
}

bool sg_folders_are_writable(struct slurmguard *guard, struct sg_error *error)
{
    return is_writable(guard->run_dir, error) && is_writable(guard->state_dir, error);
}

int sg_lock(struct slurmguard *guard, const char *name, sg_usec timeout, struct sg_error *error)
{
    const char *path = sg_run_path(guard, name);
    int held = sg_file_lock(path, timeout);

    if (held >= 0)
        return held;
    if (errno == EWOULDBLOCK) {
        sg_explain(error, "another slurmguard process is still at work; see slurmguard status");
        return SG_LOCK_IS_HELD;
    }
    sg_explain(error, "cannot write in %s: %s", guard->run_dir, strerror(errno));
    return SG_LOCK_FAILED;
}

int sg_lock_progress(struct slurmguard *guard, sg_usec timeout, struct sg_error *error)
{
    /* Every release locks the file of this name, so two of them exclude each other. */
    return sg_folders_make(guard, error) ? sg_lock(guard, "turn.lock", timeout, error)
                                         : SG_LOCK_FAILED;
}

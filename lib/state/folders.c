#include "state/folders.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "state/requests.h"

static bool make(const char *path, struct sg_error *error)
{
    return sg_folder_make(path, 0700) ||
           sg_fail(error, "cannot make %s: %s", path, strerror(errno));
}

bool sg_folders_make(struct slurmguard *guard, struct sg_error *error)
{
    char requests[PATH_MAX];

    SG_FORMAT(requests, "%s/" SG_REQUESTS_FOLDER, guard->run_dir);
    /* A request does not need this one; whatever does will say so. */
    sg_folder_make(guard->state_dir, 0700);
    return make(guard->run_dir, error) && make(requests, error);
}

int sg_lock(struct slurmguard *guard, const char *name, sg_usec patience, struct sg_error *error)
{
    char path[PATH_MAX];

    SG_FORMAT(path, "%s/%s", guard->run_dir, name);

    int held = sg_file_lock(path, patience);

    if (held < 0 && errno == EWOULDBLOCK)
        sg_explain(error, "another slurmguard process is at work and holds %s", path);
    else if (held < 0)
        sg_explain(error, "cannot lock %s: %s", path, strerror(errno));
    return held;
}

int sg_take_turn(struct slurmguard *guard, sg_usec patience, struct sg_error *error)
{
    return sg_folders_make(guard, error) ? sg_lock(guard, "turn.lock", patience, error) : -1;
}

#include "base/file.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

bool sg_is_link_to(const char *path, const char *target)
{
    char found[PATH_MAX] = "";

    if (readlink(path, found, sizeof(found) - 1) < 0)
        return false;
    /* systemctl enable may have spelt /usr/lib as /lib. */
    return sg_equal(found, target) ||
           (sg_starts_with(target, "/usr/lib/") && sg_equal(found, target + strlen("/usr")));
}

static bool make_parents(const char *path)
{
    char parent[PATH_MAX];

    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        if (!SG_FORMAT(parent, "%.*s", (int)(slash - path), path) || !sg_folder_make(parent, 0755))
            return false;
    return true;
}

bool sg_link_add(const char *path, const char *target, struct sg_error *error)
{
    if (sg_is_link_to(path, target) || (make_parents(path) && symlink(target, path) == 0))
        return true;
    if (errno != EEXIST)
        return sg_fail(error, "cannot make %s: %s", path, strerror(errno));
    return sg_is_link_to(path, target) ||
           sg_fail(
               error,
               "%s was not made by slurmguard, and is left as it is; move it away and enable again",
               path);
}

bool sg_link_remove(const char *path, const char *target, struct sg_error *error)
{
    return !sg_is_link_to(path, target) || sg_file_remove(path) ||
           sg_fail(error, "cannot remove %s: %s", path, strerror(errno));
}

/*
 * needrestart finds a hook only by the unit's exact name. So its drop-in has the hooks brought up
 * to date at the start of each of its runs, which also catches a unit that is new since `enable`.
 */
#include "setup/setup.h"

#include <dirent.h>
#include <unistd.h>

#include "config/settings.h"
#include "slurm/role.h"
#include "systemd/guarded.h"

/* The units that need a hook; false if the list may lack some. */
static bool list_wanted(struct slurmguard *guard, struct sg_names *units)
{
    const struct sg_settings *settings = sg_settings(guard);
    struct sg_names patterns = {0};
    struct sg_guarded guarded;

    /* Another host leaves its services to needrestart. It may yet become a node. */
    if (!sg_is_node(guard, NULL)) {
        *units = (struct sg_names){0};
        sg_names_add(guard, units, "slurmd.service");
        return true;
    }
    sg_names_add_all(guard, &patterns, &settings->units);
    sg_names_add(guard, &patterns, "slurmd.service");

    bool are_all_known = sg_guarded_units(guard, &patterns, &guarded, NULL);

    *units = guarded.all;
    return are_all_known && !settings->mistake;
}

/* A hook that is left behind would swallow its unit's restarts. */
static bool remove_all_but(struct slurmguard *guard, const struct sg_names *keep,
                           struct sg_error *error)
{
    DIR *folder = opendir(SG_HOOK_DIR);

    bool done = true;

    if (!folder)
        return true;
    for (struct dirent *entry; (entry = readdir(folder));) {
        const char *unit = sg_service_name(guard, entry->d_name);

        if (unit && !sg_names_has(keep, unit))
            done =
                sg_link_remove(sg_text(guard, SG_HOOK_DIR "/%s", entry->d_name), SG_HOOK, error) &&
                done;
    }
    closedir(folder);
    return done;
}

bool sg_hooks_add(struct slurmguard *guard, struct sg_error *error)
{
    struct sg_names units;

    bool done = !list_wanted(guard, &units) || remove_all_but(guard, &units, error);

    SG_EACH (unit, &units) {
        done = sg_link_add(sg_text(guard, SG_HOOK_DIR "/%s", *unit), SG_HOOK, error) && done;
        done = sg_link_add(sg_text(guard, SG_HOOK_DIR "/%s", sg_label(guard, *unit)), SG_HOOK,
                           error) &&
               done;
    }
    return sg_link_add(SG_NEEDRESTART_DROP_IN, SG_DROP_IN_FILE, error) && done;
}

bool sg_hooks_remove(struct slurmguard *guard, struct sg_error *error)
{
    if (!sg_link_remove(SG_NEEDRESTART_DROP_IN, SG_DROP_IN_FILE, error) ||
        !remove_all_but(guard, &(struct sg_names){0}, error))
        return false;
    /* Without needrestart, these were made only in case it came. */
    if (access(SG_NEEDRESTART_DIR "/needrestart.conf", F_OK) < 0) {
        rmdir(SG_HOOK_DIR);
        rmdir(SG_NEEDRESTART_DIR "/conf.d");
        rmdir(SG_NEEDRESTART_DIR);
    }
    return true;
}

/*
 * needrestart finds a hook only by the unit's exact name. So its drop-in has the hooks brought up
 * to date at the start of each of its runs, which also catches a unit that is new since `enable`.
 */
#include "setup/setup.h"

#include <dirent.h>
#include <unistd.h>

#include "config/settings.h"
#include "host/units.h"

/* The units that need a hook; false if the list may lack some. */
static bool list_wanted(struct slurmguard *guard, struct sg_names *units)
{
    struct sg_settings settings;
    bool settings_are_sound = sg_settings_load(guard, &settings);

    sg_names_add(&settings.units, "slurmd.service");
    return sg_guarded_units(guard, &settings.units, units) && settings_are_sound;
}

/* A hook that is left behind would swallow its unit's restarts. */
static bool remove_all_but(struct slurmguard *guard, const struct sg_names *keep)
{
    DIR *folder = opendir(SG_HOOK_DIR);
    char path[PATH_MAX], unit[SG_NAME_MAX];
    bool done = true;

    if (!folder)
        return true;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (!sg_service_name(entry->d_name, unit) || sg_names_has(keep, unit))
            continue;
        SG_FORMAT(path, SG_HOOK_DIR "/%s", entry->d_name);
        done = sg_link_remove(guard, path, SG_HOOK) && done;
    }
    closedir(folder);
    return done;
}

bool sg_hooks_add(struct slurmguard *guard)
{
    struct sg_names units;
    char path[PATH_MAX];
    bool done = !list_wanted(guard, &units) || remove_all_but(guard, &units);

    for (size_t i = 0; i < units.count; i++) {
        SG_FORMAT(path, SG_HOOK_DIR "/%s", units.at[i]);
        done = sg_link_add(guard, path, SG_HOOK) && done;
        SG_FORMAT(path, SG_HOOK_DIR "/" SG_UNIT_FORMAT, SG_UNIT_LABEL(units.at[i]));
        done = sg_link_add(guard, path, SG_HOOK) && done;
    }
    return sg_link_add(guard, SG_NEEDRESTART_DROP_IN, SG_DROP_IN_FILE) && done;
}

bool sg_hooks_remove(struct slurmguard *guard)
{
    if (!sg_link_remove(guard, SG_NEEDRESTART_DROP_IN, SG_DROP_IN_FILE) ||
        !remove_all_but(guard, &(struct sg_names){0}))
        return false;
    /* Without needrestart, these were made only in case it came. */
    if (access(SG_NEEDRESTART_DIR "/needrestart.conf", F_OK) < 0) {
        rmdir(SG_HOOK_DIR);
        rmdir(SG_NEEDRESTART_DIR "/conf.d");
        rmdir(SG_NEEDRESTART_DIR);
    }
    return true;
}

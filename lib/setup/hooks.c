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
    bool settings_are_sound = sg_settings_load(guard, &settings, NULL);

    sg_names_add(&settings.units, "slurmd.service");
    return sg_guarded_units(guard, &settings.units, units, NULL) && settings_are_sound;
}

/* A hook that is left behind would swallow its unit's restarts. */
static bool remove_all_but(const struct sg_names *keep, struct sg_error *error)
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
        done = sg_link_remove(path, SG_HOOK, error) && done;
    }
    closedir(folder);
    return done;
}

bool sg_hooks_add(struct slurmguard *guard, struct sg_error *error)
{
    struct sg_names units;
    char path[PATH_MAX];
    bool done = !list_wanted(guard, &units) || remove_all_but(&units, error);

    for (size_t i = 0; i < units.count; i++) {
        SG_FORMAT(path, SG_HOOK_DIR "/%s", units.at[i]);
        done = sg_link_add(path, SG_HOOK, error) && done;
        SG_FORMAT(path, SG_HOOK_DIR "/" SG_UNIT_FORMAT, SG_UNIT_LABEL(units.at[i]));
        done = sg_link_add(path, SG_HOOK, error) && done;
    }
    return sg_link_add(SG_NEEDRESTART_DROP_IN, SG_DROP_IN_FILE, error) && done;
}

bool sg_hooks_remove(struct sg_error *error)
{
    if (!sg_link_remove(SG_NEEDRESTART_DROP_IN, SG_DROP_IN_FILE, error) ||
        !remove_all_but(&(struct sg_names){0}, error))
        return false;
    /* Without needrestart, these were made only in case it came. */
    if (access(SG_NEEDRESTART_DIR "/needrestart.conf", F_OK) < 0) {
        rmdir(SG_HOOK_DIR);
        rmdir(SG_NEEDRESTART_DIR "/conf.d");
        rmdir(SG_NEEDRESTART_DIR);
    }
    return true;
}

#include "verbs/verbs.h"

#include "state/progress.h"
#include "systemd/daemons.h"
#include "systemd/guarded.h"

static enum slurmguard_result find_slurmd(struct slurmguard *guard, const char **name,
                                          struct sg_error *error)
{
    struct sg_progress progress;
    struct sg_daemons running;

    *name = "slurmd.service";
    if (!sg_running_slurmds(guard, &running, error))
        return SLURMGUARD_CANNOT_TELL;
    if (running.count == 0 && sg_progress_load(guard, &progress, NULL) && *progress.slurmd)
        *name = progress.slurmd;
    if (running.count == 0 || sg_find_daemon(&running, *name))
        return SLURMGUARD_OK;
    *name = running.at[0].unit;
    if (running.count == 1)
        return SLURMGUARD_OK;
    sg_explain(error, "several slurmd units are running; name one, such as %s", *name);
    return SLURMGUARD_INVALID;
}

enum slurmguard_result sg_find_target(struct slurmguard *guard, const char *given,
                                      const char **name, struct sg_error *error)
{
    const struct sg_settings *settings = sg_settings(guard);
    struct sg_progress progress;
    struct sg_guarded guarded;

    if (!given || sg_equal(given, "slurmd"))
        return find_slurmd(guard, name, error);
    if (!(*name = sg_service_name(guard, given))) {
        sg_explain(error, "\"%s\" is not the name of a service", given);
        return SLURMGUARD_INVALID;
    }
    sg_progress_load(guard, &progress, NULL);
    if (sg_is_slurmd_name(*name) || sg_names_has(&settings->units, *name) ||
        sg_find_unfinished(&progress.plan, *name))
        return SLURMGUARD_OK;
    if (!sg_guarded_units(guard, &settings->units, &guarded, error))
        return SLURMGUARD_CANNOT_TELL;
    if (sg_names_has(&guarded.all, *name))
        return SLURMGUARD_OK;
    sg_explain(
        error,
        "%s is not guarded: it does not run slurmd, slurmd does not depend on it, and units = in "
        "%s does not name it",
        *name, guard->config_file);
    return SLURMGUARD_INVALID;
}

#include "verbs/target.h"

#include "host/units.h"

static enum slurmguard_result find_slurmd(struct slurmguard *guard, char name[SG_NAME_MAX])
{
    struct sg_daemons running;

    sg_format(name, SG_NAME_MAX, "slurmd.service");
    if (!sg_running_slurmds(guard, &running, &guard->message))
        return SLURMGUARD_CANNOT_TELL;
    if (running.units.count == 0 || sg_names_has(&running.units, name))
        return SLURMGUARD_OK;
    if (running.units.count > 1) {
        sg_explain(&guard->message, "several slurmd units are running; name one, such as %s",
                   running.units.at[0]);
        return SLURMGUARD_INVALID;
    }
    sg_format(name, SG_NAME_MAX, "%s", running.units.at[0]);
    return SLURMGUARD_OK;
}

enum slurmguard_result sg_find_target(struct slurmguard *guard, const struct sg_settings *settings,
                                      const char *given, char name[SG_NAME_MAX])
{
    struct sg_names guarded;

    if (!given || sg_equal(given, "slurmd"))
        return find_slurmd(guard, name);
    if (!sg_service_name(given, name)) {
        sg_explain(&guard->message, "\"%s\" is not the name of a service", given);
        return SLURMGUARD_INVALID;
    }
    if (sg_is_slurmd_name(name) || sg_names_has(&settings->units, name))
        return SLURMGUARD_OK;
    if (!sg_guarded_units(guard, &settings->units, &guarded, &guard->message))
        return SLURMGUARD_CANNOT_TELL;
    if (sg_names_has(&guarded, name))
        return SLURMGUARD_OK;
    sg_explain(&guard->message,
               "%s is not guarded: it is no slurmd, slurmd does not depend on it, and units = "
               "in %s does not name it",
               name, guard->config_file);
    return SLURMGUARD_INVALID;
}

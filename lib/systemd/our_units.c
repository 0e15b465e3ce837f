/*
 * The links are made here and not by systemd, which would then call for a daemon-reload, and that
 * can take GPUs from running jobs. It also works in an image where no systemd runs.
 */
#include "systemd/our_units.h"

#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/file.h"
#include "systemd/bus.h"
#include "systemd/unit.h"

#define OUR_UNIT(name, target)                                                                     \
    {                                                                                              \
        name, "/etc/systemd/system/" target ".wants/" name, UNIT_DIR "/" name                      \
    }

const struct sg_our_unit sg_path_unit = OUR_UNIT(SG_PATH_UNIT, "multi-user.target");
const struct sg_our_unit sg_timer_unit = OUR_UNIT(SG_TIMER_UNIT, "timers.target");

bool sg_is_enabled(void)
{
    return access(sg_path_unit.link, F_OK) == 0;
}

/* Early in a boot the job may wait for others, and we must not wait for those. */
static void give_a_moment(struct slurmguard *guard, const char *name, bool active)
{
    for (uint64_t tries = 0; tries < 10 && sg_unit_is_active(guard, name) != active; tries++)
        sg_sleep(sg_back_off(SG_MSEC, SG_SEC, tries));
}

bool sg_our_unit_enable(struct slurmguard *guard, const struct sg_our_unit *unit,
                        struct sg_error *error)
{
    if (!sg_link_add(unit->link, unit->file, error))
        return false;
    if (sd_booted() <= 0)
        return true;
    if (!sg_bus_call(guard, error, "StartUnit", NULL, "ss", unit->name, "replace"))
        return false;
    give_a_moment(guard, unit->name, true);
    return true;
}

bool sg_our_unit_stop(struct slurmguard *guard, const char *name, struct sg_error *error)
{
    if (sd_booted() <= 0)
        return true;
    /* systemd refuses to stop a unit that it has not loaded. */
    if (!sg_bus_call(guard, error, "StopUnit", NULL, "ss", name, "replace"))
        return !sg_unit_is_active(guard, name);
    give_a_moment(guard, name, false);
    return true;
}

bool sg_our_unit_disable(struct slurmguard *guard, const struct sg_our_unit *unit,
                         struct sg_error *error)
{
    return sg_link_remove(unit->link, unit->file, error) &&
           sg_our_unit_stop(guard, unit->name, error);
}

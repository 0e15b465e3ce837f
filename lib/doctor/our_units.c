/* Whether systemd starts the runner and the scan, now and after a reboot, and in what sandbox. */
#include "doctor/doctor.h"

#include <string.h>
#include <unistd.h>

#include "setup/setup.h"
#include "systemd/bus.h"

static bool is_within(const char *path, const char *folder)
{
    return sg_starts_with(path, folder) && strchr("/", path[strlen(folder)]);
}

bool sg_sandbox_protects(struct slurmguard *guard, const char *service, const char *folder)
{
    sd_bus_message *reply = NULL;
    const char *writable;
    const char *level = sg_bus_text(guard, service, SG_BUS_SERVICE, "ProtectSystem");
    bool protects =
        sg_equal(level, "full") && (is_within(folder, "/usr") || is_within(folder, "/etc"));

    if (protects &&
        sg_bus_property(guard, service, SG_BUS_SERVICE, "ReadWritePaths", &reply, NULL) &&
        sd_bus_message_enter_container(reply, 'a', "s") > 0)
        while (protects && sd_bus_message_read(reply, "s", &writable) > 0)
            protects = !is_within(folder, writable + strspn(writable, "-+"));
    sd_bus_message_unref(reply);
    return protects;
}

static bool check_loaded(struct sg_checkup *checkup, const char *unit, const char *effect)
{
    struct slurmguard *guard = checkup->guard;
    const char *state = sg_bus_text(guard, unit, SG_BUS_UNIT, "LoadState");
    const char *file = sg_bus_text(guard, unit, SG_BUS_UNIT, "FragmentPath"),
               *remedy = "Reinstall slurmguard.";

    if (sg_equal(state, "loaded"))
        return true;

    if (!*file)
        file = sg_text(guard, UNIT_DIR "/%s", unit);
    if (sg_equal(state, "masked"))
        remedy = sg_text(guard, "Run: systemctl unmask %s && slurmguard enable", unit);
    sg_problem(checkup, "unit-off", file, remedy, "%s is %s, so %s.", unit,
               *state ? state : "unreadable", effect);
    return false;
}

static void check_starter(struct sg_checkup *checkup, const struct sg_our_unit *starter,
                          const char *service, const char *effect)
{
    if (!check_loaded(checkup, starter->name, effect) || !check_loaded(checkup, service, effect))
        return;
    if (!sg_unit_is_active(checkup->guard, starter->name))
        sg_problem(checkup, "unit-off", starter->file, SG_RUN_ENABLE, "%s is not active, so %s.",
                   starter->name, effect);
    else if (starter->link && access(starter->link, F_OK) < 0)
        sg_problem(checkup, "unit-off", starter->link, SG_RUN_ENABLE,
                   "%s is not enabled, so after a reboot %s.", starter->name, effect);
}

void sg_check_our_units(struct sg_checkup *checkup)
{
    check_starter(checkup, &sg_path_unit, SG_RUNNER_UNIT, "requested restarts are not carried out");
    /* A scan that is wholly off is the site's choice. */
    if (access(sg_timer_unit.link, F_OK) == 0 || sg_unit_is_active(checkup->guard, SG_TIMER_UNIT))
        check_starter(checkup, &sg_timer_unit, SG_SCAN_UNIT,
                      "the hourly scan for stale services does not run");
    /* It has no link, since `apply` starts it in each boot. */
    if (checkup->settings->fence && sg_unit_is_active(checkup->guard, SG_PATH_UNIT))
        check_starter(
            checkup,
            &(struct sg_our_unit){SG_POLL_TIMER_UNIT, NULL, UNIT_DIR "/" SG_POLL_TIMER_UNIT},
            SG_POLL_UNIT, "the node does not learn of orders in time");
}

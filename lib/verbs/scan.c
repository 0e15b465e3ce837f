/* scan: requests what is needed. Trouble with one thing must not keep the others unpatched. */
#include "verbs/scan.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <syslog.h>
#include <systemd/sd-login.h>
#include <unistd.h>

#include "actions/packages/download.h"
#include "actions/packages/exclusion.h"
#include "actions/reboot/need.h"
#include "report/metrics.h"
#include "report/publish.h"
#include "runner/announce.h"
#include "runner/leftovers.h"
#include "runner/needs.h"
#include "runner/wake.h"
#include "setup/setup.h"
#include "slurm/role.h"
#include "state/requests.h"
#include "systemd/bus.h"
#include "systemd/guarded.h"
#include "systemd/transient.h"
#include "systemd/unit.h"
#include "verbs/request.h"

bool sg_units_to_scan(struct slurmguard *guard, const struct sg_settings *settings,
                      struct sg_names *units, struct sg_error *error)
{
    struct sg_guarded guarded;
    bool are_all_known = sg_guarded_units(guard, &settings->units, &guarded, error);

    *units = (struct sg_names){0};
    SG_EACH (name, &guarded.direct) {
        struct sg_unit unit;

        /* Whether such a one is stale cannot be told yet. The next scan looks again. */
        if (!sg_unit_read(guard, *name, &unit, NULL) || unit.state != SG_UNIT_CHANGING)
            SG_ADD(guard, units, name);
    }
    return are_all_known;
}

static bool scan_units(struct slurmguard *guard, const struct sg_names *units)
{
    bool are_all_filed = true;

    SG_EACH (unit, units) {
        const char *line;

        are_all_filed &=
            sg_request_restart(guard, *unit, true, "the scan", &line) != SLURMGUARD_FAILED;
        sg_tell(guard, LOG_INFO, "%s", line);
    }
    return are_all_filed;
}

static bool scan_packages(struct slurmguard *guard, bool *has_upgrade)
{
    struct sg_error error;

    if (sg_is_enabled() && !sg_apply_exclusion(guard, true, &error))
        sg_tell(guard, LOG_WARNING, "%s", error.text);

    struct sg_packages_answer answer = sg_find_updates(guard, sg_settings(guard));
    const char *line = answer.line;
    int status = answer.status;

    *has_upgrade = status != SG_PACKAGES_NOTHING;
    if (!*has_upgrade) {
        sg_tell(guard, LOG_INFO, "upgrade of packages not requested: %s", line);
        /* A request that still stands then has the runner look again, and end it. */
        sg_download_forget(guard);
        return true;
    }
    /* Also if it is refused or cannot be told, so that it shows as pending and becomes overdue. */
    if (!sg_request_file(guard, SG_PACKAGES_NAME, true,
                         status ? "the scan" : sg_text(guard, "the scan, for %s", line), &error)) {
        sg_tell(guard, LOG_ERR, "%s", error.text);
        return false;
    }
    if (status)
        sg_announce(guard, SG_EVENT_BLOCKED, SG_PACKAGES_NAME,
                    sg_text(guard, "the packages are not upgraded: %s", line));
    else
        sg_tell(guard, LOG_INFO, "%s",
                sg_confirm_request(guard, SG_PACKAGES_NAME,
                                   sg_text(guard, "upgrade of packages (%s)", line)));
    return true;
}

static bool scan_reboot(struct slurmguard *guard, const struct sg_settings *settings)
{
    struct sg_error outcome;
    bool is_done = sg_request_needed_reboot(guard, settings, &outcome);

    sg_tell(guard, is_done ? LOG_INFO : LOG_ERR, "%s", outcome.text);
    return is_done;
}

/*
 * systemd keeps a unit's old settings until a daemon-reload, which our packages never run. Before
 * release 1.2, those of the scan allowed no network.
 */
static bool is_in_outdated_unit(void)
{
    int probe = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    char *unit = NULL;
    bool is_outdated = probe < 0 && errno == EAFNOSUPPORT && sd_pid_get_unit(0, &unit) >= 0 &&
                       sg_equal(unit, SG_SCAN_UNIT);

    if (probe >= 0)
        close(probe);
    free(unit);
    return is_outdated;
}

static enum slurmguard_result scan_in_new_unit(struct slurmguard *guard)
{
    struct sg_command scan = {(const char *[]){COMMAND_FILE, "scan", NULL}, (const char *[]){NULL},
                              5 * SG_MINUTE};
    struct sg_error error = {0};
    int status = sg_run_in_unit(guard, &scan, NULL, &error);

    return sg_end_call(guard, status < 0 ? SLURMGUARD_FAILED : (enum slurmguard_result)status, "%s",
                       status ? error.text : "");
}

/* While it boots, any host passes for a node. This undoes what that has left. */
static enum slurmguard_result leave_host_alone(struct slurmguard *guard)
{
    struct sg_requests requests = {0};

    sg_requests_list(guard, &requests, NULL);
    SG_EACH (request, &requests)
        if (request->if_stale)
            sg_request_end(guard, request->name, SG_FOREVER, true, NULL);
    sg_bus_call(guard, NULL, "StartUnit", NULL, "ss", SG_APPLY_UNIT, "replace");
    return sg_end_call(guard, SLURMGUARD_OK, "nothing is requested: this host is no compute node");
}

enum slurmguard_result slurmguard_scan(struct slurmguard *guard)
{

    struct sg_names units;
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!sg_is_node(guard, NULL))
        return leave_host_alone(guard);
    if (is_in_outdated_unit())
        return scan_in_new_unit(guard);

    const struct sg_settings *settings = sg_settings(guard);

    bool are_all_filed = true, has_upgrade = false;

    if (settings->fence && sg_lift_leftovers(guard) == SG_LEFTOVERS_LIFTED)
        sg_announce(guard, SG_EVENT_ENDED, "", SG_LEFTOVER_NEWS);
    /* First, since an idle node would otherwise be closed for the restarts alone. */
    if (sg_guards_packages(settings))
        are_all_filed &= scan_packages(guard, &has_upgrade);
    if (settings->maintenance.reboots)
        are_all_filed &= scan_reboot(guard, settings);

    bool are_all_known = sg_units_to_scan(guard, settings, &units, &error);

    are_all_filed &= scan_units(guard, &units);
    sg_findings_renew(guard, settings, has_upgrade);
    *guard->filed.name = '\0';
    if (sg_recheck_comment(guard))
        sg_wake_runner(guard);
    else
        sg_requests_poke(guard);
    /* A slurmd may have started since, in a unit that was not known then. */
    if (settings->intercept)
        sg_bus_call(guard, NULL, "StartUnit", NULL, "ss", SG_APPLY_UNIT, "replace");
    if (!are_all_known)
        return sg_end_call(guard, SLURMGUARD_CANNOT_TELL, "%s", error.text);
    if (!sg_metrics_rewrite(guard, &error))
        return sg_end_call(guard, SLURMGUARD_FAILED, "%s", error.text);
    if (!are_all_filed)
        return sg_end_call(guard, SLURMGUARD_FAILED, "a request could not be filed");
    return sg_end_call(guard, settings->mistake ? SLURMGUARD_INVALID : SLURMGUARD_OK, "%s",
                       settings->mistake ? settings->mistake : "");
}

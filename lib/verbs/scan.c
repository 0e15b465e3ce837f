/* scan and poll: request what is needed. --dry-run is the same scan without its last step. */
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <systemd/sd-login.h>
#include <unistd.h>

#include "report/report.h"
#include "runner/feature.h"
#include "runner/recovery.h"
#include "runner/wake.h"
#include "setup/setup.h"
#include "slurm/role.h"
#include "state/store.h"
#include "systemd/bus.h"
#include "systemd/transient.h"

/* Until then the network or slurmd may be missing, and a closed node must not wait long. */
#define EARLY_IN_BOOT (4 * SG_MINUTE)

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
    struct sg_scan scan = {.mode = SG_SCAN_REQUESTS};
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!sg_is_node(guard, NULL))
        return leave_host_alone(guard);
    if (is_in_outdated_unit())
        return scan_in_new_unit(guard);

    const struct sg_settings *settings = sg_settings(guard);

    if (settings->fence)
        scan.list = sg_poll(guard, true, NULL);
    else if (*settings->metrics_file)
        sg_refresh_features(guard);
    sg_scan_node(guard, &scan);
    *guard->filed.name = '\0';
    if (sg_recheck_comment(guard))
        sg_wake_runner(guard);
    else
        sg_requests_poke(guard);
    /* A slurmd may have started since, in a unit that was not known then. */
    if (settings->intercept)
        sg_bus_call(guard, NULL, "StartUnit", NULL, "ss", SG_APPLY_UNIT, "replace");
    if (!sg_metrics_rewrite(guard, &error))
        sg_note_scan_fault(&scan, SLURMGUARD_FAILED, error.text);
    if (settings->mistake)
        sg_note_scan_fault(&scan, SLURMGUARD_INVALID, settings->mistake);
    return sg_end_call(guard, scan.result, "%s", scan.fault.text);
}

enum slurmguard_result slurmguard_scan_dry_run(struct slurmguard *guard, const char *file)
{
    struct sg_scan scan = {.mode = SG_SCAN_TELLS};
    struct sg_settings settings;
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!(file ? sg_settings_load_file(guard, file, &settings, &error)
               : sg_settings_load(guard, &settings, &error)) ||
        !sg_is_node(guard, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);
    guard->view.settings = &settings;
    sg_scan_node(guard, &scan);
    guard->view.settings = NULL;
    if (scan.result != SLURMGUARD_OK)
        return sg_end_call(guard, scan.result, "not all could be told; nothing was changed: %s",
                           scan.fault.text);
    return sg_end_call(guard, SLURMGUARD_OK, "nothing was changed");
}

enum slurmguard_result slurmguard_poll(struct slurmguard *guard)
{
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!sg_is_node(guard, &error)) {
        /* While it booted, it has passed for one. This stops the timer. */
        if (sg_unit_is_active(guard, SG_POLL_TIMER_UNIT))
            sg_bus_call(guard, NULL, "StartUnit", NULL, "ss", SG_APPLY_UNIT, "replace");
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);
    }
    if (!sg_settings(guard)->fence)
        return sg_end_call(guard, SLURMGUARD_INVALID, "orders need fence = reservation in %s",
                           guard->config_file);
    if (!sg_folders_make(guard, &error))
        return sg_end_call(guard, SLURMGUARD_FAILED, "%s", error.text);
    for (uint64_t tries = 0; !sg_poll(guard, false, &error); tries++) {
        if (sg_now() > sg_booted_at(guard) + EARLY_IN_BOOT)
            return sg_end_call(guard, SLURMGUARD_CANNOT_TELL, "cannot look for orders: %s",
                               error.text);
        sg_sleep(sg_back_off(SG_SEC, 30 * SG_SEC, tries));
        sg_begin_view(guard, (struct sg_pool){0});
    }
    return sg_end_call(guard, SLURMGUARD_OK, "%s", "");
}

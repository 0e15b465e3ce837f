#include "actions/restart/interceptor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-login.h>
#include <unistd.h>

#include "base/names.h"
#include "slurm/role.h"
#include "state/store.h"
#include "systemd/daemons.h"
#include "systemd/transient.h"
#include "systemd/unit.h"

/* After this systemd kills `slurmguard intercept`, and the restart goes through. */
#define DECISION_TIMEOUT (2 * SG_MINUTE)
#define START_TIMEOUT (10 * SG_SEC)

/* The active ones that have no job, of `unit` or, with NULL, of any. */
static bool list_interceptors(struct slurmguard *guard, const char *unit, struct sg_names *found,
                              struct sg_error *error)
{
    const char *name, *description;
    sd_bus_message *reply = NULL;
    uint32_t job;

    *found = (struct sg_names){0};
    if (!sg_bus_call(guard, error, "ListUnitsByPatterns", &reply, "asas", 1, "active", 1,
                     SG_INTERCEPTOR_PREFIX "*.service"))
        return false;
    sd_bus_message_enter_container(reply, 'a', "(ssssssouso)");
    while (sd_bus_message_read(reply, "(ssssssouso)", &name, &description, NULL, NULL, NULL, NULL,
                               NULL, &job, NULL, NULL) > 0)
        if (!job && (!unit || sg_ends_with(description, sg_text(guard, " %s", unit))))
            sg_names_add(guard, found, name);
    sd_bus_message_unref(reply);
    return true;
}

bool sg_is_intercepted(struct slurmguard *guard, const char *unit)
{
    struct sg_names found;

    return list_interceptors(guard, unit, &found, NULL) && found.count > 0;
}

static bool start(struct slurmguard *guard, const char *name, const char *unit,
                  struct sg_error *error)
{
    /* In any other mode its start would wait for the very job that it is to guard against. */
    sd_bus_message *call =
        sg_new_transient_unit(guard, name, "ignore-dependencies",
                              sg_text(guard, "Intercept restarts of %s", unit), error);

    if (!call)
        return false;
    sd_bus_message_append(call, "(sv)(sv)", "PartOf", "as", 1, unit, "After", "as", 1, unit);
    sd_bus_message_append(call, "(sv)", "CollectMode", "s", "inactive-or-failed");
    sd_bus_message_append(call, "(sv)(sv)", "TimeoutStopUSec", "t", DECISION_TIMEOUT,
                          "StandardOutput", "s", "null");
    /* systemd wants an ExecStart= or an ExecStop=, and skips the latter in some cases. */
    sg_append_command(guard, call, "ExecStop", (const char *[]){"/bin/true", NULL});
    sg_append_command(guard, call, "ExecStopPost",
                      (const char *[]){COMMAND_FILE, "intercept", "--", unit, NULL});
    return sg_start_transient_unit(guard, call, error);
}

/* It may already be stopping again, and has then seen the job that stops it. */
static bool await_start(struct slurmguard *guard, const char *name, struct sg_error *error)
{
    sg_usec deadline = sg_now() + START_TIMEOUT;
    struct sg_unit unit;

    for (uint64_t tries = 0; sg_now() < deadline; tries++) {
        if (sg_unit_read(guard, name, &unit, error) &&
            (unit.active_at || unit.state != SG_UNIT_CHANGING))
            return true;
        sg_sleep(sg_back_off(SG_MSEC, 200 * SG_MSEC, tries));
    }
    return sg_fail(error, "systemd does not start %s", name);
}

bool sg_interceptor_start(struct slurmguard *guard, const char *unit, struct sg_error *error)
{
    const char *name =
        sg_text(guard, SG_INTERCEPTOR_PREFIX "%d-%" PRIu64 ".service", getpid(), sg_now());
    /* Without the lock there may be two for a while, which does no harm. */
    int lock = sg_lock(guard, "intercept.lock", SG_SEC, NULL);
    bool is_done = sg_is_intercepted(guard, unit) ||
                   (start(guard, name, unit, error) && await_start(guard, name, error));

    if (lock >= 0)
        close(lock);
    return is_done;
}

/* Each then starts a successor, if the settings call for one. */
static bool stop_interceptors(struct slurmguard *guard, struct sg_error *error)
{
    struct sg_names found;
    bool is_done = list_interceptors(guard, NULL, &found, error);

    SG_EACH (name, &found)
        is_done &= sg_bus_call(guard, error, "StopUnit", NULL, "ss", *name, "replace");
    return is_done;
}

const char *sg_own_interceptor(struct slurmguard *guard)
{
    char *own = NULL;
    const char *name = sd_pid_get_unit(0, &own) >= 0 && sg_starts_with(own, SG_INTERCEPTOR_PREFIX)
                           ? sg_copy(guard, own)
                           : NULL;

    free(own);
    return name;
}

bool sg_find_job(struct slurmguard *guard, const char *unit, const char *wanted, uint32_t *job,
                 struct sg_error *error)
{
    sd_bus_message *reply = NULL;
    const char *name, *type;
    uint32_t id;

    *job = 0;
    if (!sg_bus_call(guard, error, "ListJobs", &reply, ""))
        return false;
    sd_bus_message_enter_container(reply, 'a', "(usssoo)");
    while (sd_bus_message_read(reply, "(usssoo)", &id, &name, &type, NULL, NULL, NULL) > 0)
        if (sg_equal(name, unit) && sg_equal(type, wanted))
            *job = id;
    sd_bus_message_unref(reply);
    return true;
}

/* systemd may be executing itself again, and another interceptor may be quicker. */
bool sg_cancel_job(struct slurmguard *guard, const char *unit, const char *type,
                   struct sg_error *error)
{
    uint32_t job;

    for (uint64_t tries = 0; tries < 10; tries++) {
        if (sg_find_job(guard, unit, type, &job, error) &&
            (!job || sg_bus_call(guard, error, "CancelJob", NULL, "u", job)))
            return true;
        sg_sleep(sg_back_off(5 * SG_MSEC, SG_SEC, tries));
    }
    return false;
}

/* STATE_DIR/intercepted: the units that last ran slurmd, which at boot nothing else may tell. */
struct intercepted {
    struct sg_names units;
};

static const struct sg_schema schema =
    SG_SCHEMA(1, intercepted, SG_MEMBER(intercepted, SG_NAMES, units));

static bool start_interceptors(struct slurmguard *guard, struct sg_error *error)
{
    struct sg_daemons running = {0};
    struct intercepted last = {0};
    struct sg_names units = {0};
    /* By name too, since at boot slurmd may not run yet. */
    bool is_done = sg_units_named_slurmd(guard, &units, error) &&
                   sg_unit_files_named_slurmd(guard, &units, error) &&
                   sg_running_slurmds(guard, &running, error);

    SG_EACH (slurmd, &running)
        sg_names_add(guard, &last.units, slurmd->unit);
    if (last.units.count)
        sg_save(guard, sg_state_path(guard, "intercepted"), &schema, &last, NULL);
    else
        sg_load(guard, sg_state_path(guard, "intercepted"), &schema, &last);
    sg_names_add_all(guard, &units, &last.units);
    SG_EACH (unit, &units)
        is_done &= sg_interceptor_start(guard, *unit, error);
    return is_done;
}

bool sg_apply_interception(struct slurmguard *guard, struct sg_error *error)
{
    const struct sg_settings *settings = sg_settings_in_force(guard);

    if (settings->intercept)
        return sd_booted() <= 0 || start_interceptors(guard, error);
    /* A mistake in the file takes no protection away. */
    if (settings->mistake)
        return true;
    sg_save(guard, sg_state_path(guard, "intercepted"), &schema, NULL, NULL);
    return sd_booted() <= 0 || stop_interceptors(guard, error);
}

/* Stand-ins for the part of host/ that speaks to systemd and reads its processes. */
#include <stdlib.h>
#include <unistd.h>

#include "actions/packages/packages.h"
#include "node.h"
#include "runner/health/stale.h"
#include "slurm/preflight.h"
#include "systemd/bus.h"
#include "systemd/daemons.h"
#include "systemd/transient.h"
#include "systemd/units.h"

static struct service *const munge = &node.services[MUNGE], *const slurmd = slurmd_service;

uid_t geteuid(void)
{
    return 0;
}

/* systemd/bus.h. With this here, nothing that links can reach the real systemd. */

bool sg_bus_call(struct slurmguard *guard, struct sg_error *error, const char *method,
                 sd_bus_message **reply, const char *types, ...)
{
    /* That of the runner, which has_business() decides here. */
    if (!sg_equal(method, "StartUnit"))
        abort();
    before_effect("waking the runner");
    return true;
}

void sg_bus_close(struct slurmguard *guard)
{
}

/* systemd/daemons.h and systemd/units.h */

bool sg_running_slurmds(struct slurmguard *guard, struct sg_daemons *slurmds,
                        struct sg_error *error)
{
    *slurmds = (struct sg_daemons){0};
    return survives(SYSTEMD_AWAY, error) &&
           (slurmd->state != SG_UNIT_RUNNING ||
            SG_ADD(guard, slurmds, &((struct sg_daemon){slurmd->name, slurmd->pid})));
}

bool sg_unit_processes(struct slurmguard *guard, const char *unit, struct sg_processes *processes,
                       struct sg_error *error)
{
    *processes = (struct sg_processes){0};
    return survives(SYSTEMD_AWAY, error);
}

bool sg_is_guarded_by_default(const char *unit)
{
    return false;
}

bool sg_units_named_slurmd(struct slurmguard *guard, struct sg_names *units, struct sg_error *error)
{
    sg_names_add(guard, units, slurmd->name);
    return survives(SYSTEMD_AWAY, error);
}

bool sg_units_matching(struct slurmguard *guard, const struct sg_names *patterns,
                       struct sg_names *units, struct sg_error *error)
{
    sg_names_add_all(guard, units, patterns);
    return true;
}

bool sg_units_needed_by(struct slurmguard *guard, const char *unit, struct sg_names *units,
                        struct sg_error *error)
{
    if (service_named(unit) == slurmd && node.link)
        sg_names_add(guard, units, munge->name);
    return survives(SYSTEMD_AWAY, error);
}

bool sg_unit_links(struct slurmguard *guard, const char *unit, struct sg_links *links,
                   struct sg_error *error)
{
    *links = (struct sg_links){.unit = unit};
    if (service_named(unit) == slurmd && node.link == REQUIRES)
        sg_names_add(guard, &links->restarting, munge->name);
    return sg_units_needed_by(guard, unit, &links->all, error);
}

bool sg_unit_could_start_now(struct slurmguard *guard, const char *unit, struct sg_error *error)
{
    return survives(SYSTEMD_AWAY, error) &&
           (service_named(unit) != slurmd || node.link != REQUIRES ||
            munge->state != SG_UNIT_CHANGING || sg_fail(error, "systemd is starting munge"));
}

bool sg_units_sort(struct slurmguard *guard, struct sg_names *units, struct sg_error *error)
{
    return survives(SYSTEMD_AWAY, error); /* munge comes before slurmd as it is */
}

/* systemd/unit.h */

bool sg_unit_read(struct slurmguard *guard, const char *name, struct sg_unit *unit,
                  struct sg_error *error)
{
    struct service *service = service_named(name);

    if (!survives(SYSTEMD_AWAY, error))
        return false;
    *unit = (struct sg_unit){
        .name = service->name,
        .state = is_kept_down(service) ? SG_UNIT_FAILED : service->state,
        .pid = service->state == SG_UNIT_RUNNING ? service->pid : 0,
        .started_at = monotonic(service->state == SG_UNIT_CHANGING ? service->changing_since
                                                                   : service->started_at),
        .process_started_at = monotonic(process_of(service)->started_at),
        .active_at = monotonic(service->active_at),
        .exited_by_itself = service->exited_by_itself,
        .stop_timeout = 90 * SG_SEC,
        .start_interval = node.start_interval,
        .start_burst = node.start_burst,
        .kill_mode = "process",
        .program = "",
        .result = service->state == SG_UNIT_FAILED ? "exit-code" : "success",
        .failed_dependency = is_kept_down(service) ? munge->name : "",
    };
    return true;
}

bool sg_unit_is_active(struct slurmguard *guard, const char *name)
{
    return true;
}

bool sg_unit_would_kill(const struct sg_unit *unit, pid_t pid)
{
    return false;
}

static void restart(struct service *service, bool is_running)
{
    bool reaches_slurmd = service == munge && is_running && could_know_slurmd();

    trace("we %s %s", is_running ? "restart" : "start", service->name);
    count_if(!is_running, "effect", "a unit that is down is started");
    if (is_running)
        check_disturbance(ANY_WORK);
    if (service == slurmd || (reaches_slurmd && node.link == REQUIRES))
        check_slurmd_start();
    promise(!predates_turn(service->stopped_at), "started what was to stay stopped");
    promise(!service->is_cancelled, "made a restart that was cancelled");
    begin_start(service, true);
}

bool sg_unit_restart(struct slurmguard *guard, const struct sg_unit *unit, struct sg_error *error)
{
    struct service *service = service_named(unit->name);
    bool is_running = unit->state == SG_UNIT_RUNNING;

    before_effect("a restart");
    service->tried_at = node.now;
    if (!survives(SYSTEMD_AWAY, error))
        return false;
    /* As TryRestartUnit and StartUnit do. */
    if (is_running == (service->state == SG_UNIT_RUNNING) && service->state != SG_UNIT_CHANGING)
        restart(service, is_running);
    after_effect("a restart");
    return survives(SYSTEMD_AWAY, error);
}

bool sg_unit_hang_up(struct slurmguard *guard, const struct sg_unit *unit, struct sg_error *error)
{
    before_effect("a reload");
    if (!survives(SYSTEMD_AWAY, error))
        return false;
    if (slurmd->state != SG_UNIT_RUNNING)
        return sg_fail(error, "no main process");
    trace("we reload %s", unit->name);
    promise(service_named(unit->name) == slurmd && (node.may_reload || node.is_reload_ordered),
            "reloaded unasked");
    promise(!slurmd->is_cancelled, "made a reload that was cancelled");
    EACH (job, node.jobs)
        promise(job->phase != IN_EPILOG || !predates_turn(job->since), "reloaded over an epilog");
    check_disturbance(0);
    check_slurmd_start();
    slurmd->tried_at = node.now;
    slurmd->reloads_at = node.now + (1 + dice(50)) * SG_MSEC;
    after_effect("a reload");
    return true;
}

bool sg_unit_forget_starts(struct slurmguard *guard, const struct sg_unit *unit,
                           struct sg_error *error)
{
    struct service *service = service_named(unit->name);

    before_effect("a reset of the start count");
    if (!survives(SYSTEMD_AWAY, error)) {
        before_effect("the answer to that");
        return false;
    }
    service->starts = 0;
    /* ResetFailedUnit does this too. */
    if (service->state == SG_UNIT_FAILED)
        service->state = SG_UNIT_STOPPED;
    after_effect("a reset of the start count");
    return true;
}

/* runner/health/stale.h, slurm/preflight.h and systemd/transient.h */

bool sg_stale_read(struct slurmguard *guard, const struct sg_unit *unit,
                   struct sg_staleness *staleness, struct sg_error *error)
{
    const struct service *service = service_named(unit->name);

    if (unit->pid && (unit->pid != service->pid || service->state != SG_UNIT_RUNNING))
        return sg_fail(error, "the process has gone");
    *staleness =
        (struct sg_staleness){.fingerprint = unit->pid ? service->stale : 0, .file = "libc.so.6"};
    if (staleness->fingerprint)
        sg_names_add(guard, &staleness->files, staleness->file);
    return moment(true);
}

bool sg_preflight_unit(const struct sg_unit *unit, struct sg_error *error)
{
    return moment(!strikes(PREFLIGHT_FAILS, index_of(service_named(unit->name)))) ||
           sg_fail(error, "%s would not start", unit->name);
}

bool sg_preflight_slurmd(struct slurmguard *guard, const struct sg_unit *unit,
                         const struct sg_slurmd *described, struct sg_error *error)
{
    if (node.interfere)
        node.interfere("preflight");
    let_pass(dice(8) ? 50 * SG_MSEC : 19 * SG_SEC);
    return true;
}

int sg_run_in_unit(struct slurmguard *guard, const struct sg_command *command, const char **output,
                   struct sg_error *error)
{
    if (sg_ends_with(command->argv[0], "/packages")) {
        int status = look_for_updates();

        *output = "munge";
        if (status != SG_PACKAGES_NOTHING)
            node.seen_unfinished_at = node.now;
        return status;
    }
    promise(sg_equal(command->argv[0], "/verify"), "ran a program that nobody named");
    before_effect("the verify program");

    sg_usec began_at = node.verifying_since = node.now;

    let_pass(dice(8) ? 20 * SG_MSEC : dice(60) * SG_SEC);
    node.verifying_since = 0;

    bool passes = !strikes(VERIFY_FAILS, EVERYTHING) || sg_fail(error, "exit status 1");

    trace("the verify program %s", passes ? "passes" : "fails");
    node.is_unverified &= !passes || node.let_through_at > began_at;
    after_effect("the verify program");
    return !passes;
}

bool sg_is_program(const char *path, struct sg_error *error)
{
    return true;
}

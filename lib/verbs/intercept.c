/* intercept: decides on a restart that waits for an interceptor; see actions/restart/interceptor.h.
 */
#include <stdlib.h>
#include <unistd.h>

#include "actions/restart/interceptor.h"
#include "actions/restart/request.h"
#include "runner/actions.h"
#include "runner/wake.h"
#include "setup/setup.h"
#include "slurm/controller.h"
#include "slurm/preflight.h"
#include "state/store.h"
#include "systemd/bus.h"
#include "systemd/transient.h"
#include "witness/witness.h"

#define LOCK_TIMEOUT (45 * SG_SEC)
/* Whoever holds the lock has seen slurmd's job by then, and keeps the node closed for it. */
#define NOTICED SG_SEC

/* Someone has decided on this restart, and only work may stop it. */
#define INTERCEPTED_SKIPS                                                                          \
    (SG_TYPED_SKIPS | SG_ONLY(SG_BAD_CONFIG) | SG_ONLY(SG_UPGRADE) | SG_ONLY(SG_PREFLIGHT) |       \
     SG_ONLY(SG_NO_SLOT))

struct interception {
    struct slurmguard *guard;
    struct sg_unit unit;
    const char *job_type; /* of the unit's job; NULL if it is no restart, nor follows from one */
    const char *carried_from; /* the unit whose restart it follows from, or NULL */
    struct sg_progress progress;
    struct sg_wait wait; /* why it must not go through */
};

static bool is_closed(struct interception *asked)
{
    const struct sg_progress *progress = &asked->progress;

    sg_progress_load(asked->guard, &asked->progress, NULL);
    if (progress->phase < SG_ACTING || progress->phase > SG_FAILED ||
        (*progress->slurmd && !sg_equal(progress->slurmd, asked->unit.name)))
        return false;
    SG_EACH (action, &progress->plan)
        if (sg_is_unfinished(action) && sg_type_of(action->kind)->needs_idle_node)
            return true;
    return false;
}

/* The plan has a restart of the unit that has not happened yet. */
static bool is_planned(struct interception *asked)
{
    const struct sg_action *action =
        is_closed(asked) ? sg_find_unfinished(&asked->progress.plan, asked->unit.name) : NULL;

    return action && action->state != SG_UNWELL && asked->unit.started_at <= action->tried_at;
}

/* Behind the fence a script is no job's, and must not fail the restart that follows. */
static bool has_no_work(struct interception *asked)
{
    struct sg_report verdict;
    struct sg_steps steps;

    sg_look(asked->guard, 0, &verdict, &steps);
    free(steps.at);
    return verdict.verdict == SLURMGUARD_IDLE ||
           (steps.count == 0 && is_closed(asked) && asked->progress.fence.may_exist) ||
           sg_wait_for(&asked->wait, SG_WORK, "%s", verdict.reason);
}

static bool helper_is_broken(struct interception *asked)
{
    struct sg_slurmd slurmd;

    sg_slurmd_describe(asked->guard, asked->unit.name, &slurmd, NULL);
    return !sg_helper_starts(asked->guard, &slurmd.address);
}

/* The steps of any restart, as far as its effect. The runner verifies it and opens the node. */
static bool close_node(struct interception *asked)
{
    struct sg_run run = {.guard = asked->guard,
                         .driver = SG_COMMAND,
                         .typed = {.kind = SG_RESTART,
                                   .name = asked->unit.name,
                                   .skips = INTERCEPTED_SKIPS,
                                   .is_intercepted = true},
                         .pool = asked->guard->pool};
    sg_usec deadline = sg_now() + SG_SEC;
    struct sg_next next;

    for (;;) {
        sg_step(&run, &next);
        if (run.typed.is_planned && next.phase == SG_ACTING)
            return true;
        /* The controller holds a job for a moment after its last step. */
        if (next.wait.obstacle == SG_CONTROLLER_JOB && sg_now() < deadline)
            sg_sleep(sg_until(next.wait.until));
        else if (next.wait.obstacle || next.is_finished)
            break;
    }
    asked->wait = next.wait;
    /* The node is idle, and our own trouble must not keep slurmd from being restarted. */
    return next.wait.obstacle == SG_NO_STORAGE || helper_is_broken(asked);
}

/* Maintenance that waits for its fence to be saved may be put off, and then verifies nothing. */
static bool would_be_verified(struct interception *asked)
{
    SG_EACH (action, &asked->progress.plan)
        if (sg_is_unfinished(action) &&
            (action->state != SG_PLANNED || !sg_is_maintenance(action->kind)))
            return true;
    return sg_any_task_runs(asked->guard) ||
           sg_wait_for(&asked->wait, SG_MAINTENANCE, "maintenance is about to begin");
}

static bool is_or_gets_closed(struct interception *asked)
{
    sg_usec deadline = sg_now() + LOCK_TIMEOUT;
    bool was_closed = is_closed(asked);
    int lock;

    while ((lock = sg_lock_progress(asked->guard, NOTICED, &asked->wait.cause)) ==
           SG_LOCK_IS_HELD) {
        if (is_closed(asked) && was_closed)
            return true;
        if (sg_now() > deadline)
            return false;
        was_closed = is_closed(asked);
    }
    if (lock < 0)
        return true;

    bool may_pass = is_closed(asked) ? would_be_verified(asked) : close_node(asked);

    close(lock);
    sg_wake_runner(asked->guard);
    return may_pass;
}

static bool may_pass(struct interception *asked)
{
    struct slurmguard *guard = asked->guard;
    struct sg_next_slurmd next;

    if (is_planned(asked) && asked->progress.is_forced)
        return true;
    if (has_no_work(asked) && (is_planned(asked) || is_or_gets_closed(asked)))
        return true;
    if (!sg_slurm_has_changed(guard, &asked->unit, &next))
        return false;
    sg_record(guard, SG_EVENT_FORCED, asked->unit.name,
              sg_text(guard,
                      "a restart of %s goes through, although %s: Slurm %s is on disk, and the "
                      "running slurmd of another version cannot start its steps",
                      sg_label(guard, asked->unit.name), asked->wait.cause.text, next.version));
    return true;
}

static const char *find_restarting_dependency(struct slurmguard *guard, const char *unit)
{
    struct sg_links links = {0};
    uint32_t job;

    sg_unit_links(guard, unit, &links, NULL);
    SG_EACH (other, &links.all)
        if (sg_find_job(guard, *other, "restart", &job, NULL) && job)
            return *other;
    return NULL;
}

/* With StopPropagatedFrom=, another unit's restart arrives as a stop. */
static bool find_job(struct interception *asked, const char *name, struct sg_error *error)
{
    uint32_t restart, stop = 0;

    if (!sg_find_job(asked->guard, name, "restart", &restart, error) ||
        (!restart && !sg_find_job(asked->guard, name, "stop", &stop, error)))
        return false;
    asked->carried_from = restart || stop ? find_restarting_dependency(asked->guard, name) : NULL;
    asked->job_type = restart ? "restart" : asked->carried_from ? "stop" : NULL;
    return true;
}

static enum slurmguard_result defer(struct interception *asked)
{
    struct slurmguard *guard = asked->guard;
    const char *name = asked->unit.name, *line;
    const char *origin =
        asked->carried_from
            ? sg_text(guard, "an intercepted restart, carried over from %s", asked->carried_from)
            : "an intercepted restart";
    struct sg_error error;

    if (!sg_cancel_job(guard, name, asked->job_type, &error))
        return sg_end_call(guard, SLURMGUARD_FAILED, "the restart of %s cannot be intercepted: %s",
                           sg_label(guard, name), error.text);
    sg_record(guard, SG_EVENT_INTERCEPTED, name,
              sg_text(guard,
                      "a restart of %s was intercepted and not made: %s; to make it anyway, run: "
                      "slurmguard restart --force, or stop and start it",
                      sg_label(guard, name), asked->wait.cause.text));

    enum slurmguard_result filed = sg_request_restart(guard, name, false, origin, &line);

    return sg_end_call(guard, filed == SLURMGUARD_FAILED ? filed : SLURMGUARD_REFUSED, "%s", line);
}

/* In doubt it does. */
static bool runs(struct slurmguard *guard, const char *unit)
{
    const char *state = sg_bus_text(guard, unit, SG_BUS_UNIT, "ActiveState");

    return !*state || sg_equal(state, "active") || sg_equal(state, "reloading");
}

static enum slurmguard_result decide(struct slurmguard *guard, const char *name)
{
    struct interception asked = {.guard = guard};
    struct sg_error error;

    for (uint64_t tries = 0;
         !find_job(&asked, name, &error) || !sg_unit_read(guard, name, &asked.unit, &error);
         tries++) {
        if (tries == 10)
            return sg_end_call(guard, SLURMGUARD_CANNOT_TELL, "%s", error.text);
        sg_sleep(sg_back_off(5 * SG_MSEC, SG_SEC, tries));
    }
    if (!asked.job_type || !runs(guard, name) || may_pass(&asked))
        return sg_end_call(guard, SLURMGUARD_OK, "%s", "");
    return defer(&asked);
}

enum slurmguard_result slurmguard_intercept(struct slurmguard *guard, const char *unit)
{
    enum slurmguard_result result = SLURMGUARD_OK;
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;

    const char *name = sg_service_name(guard, unit ? unit : "slurmd");

    if (!name)
        return sg_end_call(guard, SLURMGUARD_INVALID, "\"%s\" is not the name of a service", unit);

    const char *own = sg_own_interceptor(guard);

    if (!own)
        return sg_end_call(
            guard, SLURMGUARD_INVALID,
            "only systemd runs this command; to intercept restarts, set intercept = yes in %s",
            guard->config_file);
    sg_explain(&guard->message, "%s", "");
    /* A mistake in the file may hide the line that had this interceptor started. */
    if ((sg_settings(guard)->mistake || sg_settings(guard)->intercept) && sg_is_enabled()) {
        if (!sg_interceptor_start(guard, name, &error))
            sg_record(guard, SG_EVENT_TROUBLE, name,
                      sg_text(guard, "the next restart may not be intercepted: %s", error.text));
        result = decide(guard, name);
    }
    /* Its successor has taken over, so it must not start again. */
    sg_cancel_job(guard, own, "restart", NULL);
    return result;
}

/* restart and reload: the steps of the runner, made now. If this is killed, the runner goes on. */
#include <unistd.h>

#include "runner/actions.h"
#include "runner/wake.h"
#include "slurm/role.h"
#include "state/store.h"
#include "systemd/unit.h"
#include "verbs/verbs.h"

/* How long each of these is not yet a reason to give up. */
static sg_usec grace_for(const struct sg_next *next)
{
    bool has_begun = next->phase != SG_WAITING;

    switch (next->wait.obstacle) {
    case SG_CONTROLLER_JOB: /* it holds a job for a moment after the last step */
        return SG_SEC;
    case SG_START_LIMIT: /* the stock one is five in ten seconds */
        return 15 * SG_SEC;
    case SG_UNIT_BUSY: /* in the end, verifying calls that a failure */
        return has_begun ? SG_FOREVER : SG_SETTLE_TIME;
    case SG_DOUBT:
        return has_begun ? SG_SETTLE_TIME : 0;
    default:
        return 0;
    }
}

static void drive_to_the_end(struct sg_run *run, struct sg_next *next)
{
    enum sg_obstacle before = SG_CLEAR;
    sg_usec since = 0;

    for (sg_drive(run, next); !next->is_finished; sg_drive(run, next)) {
        if (next->wait.obstacle != before)
            since = sg_now();
        before = next->wait.obstacle;
        if (next->wait.until - sg_min(since, next->wait.until) >= grace_for(next) ||
            (run->typed.is_dry_run && before == SG_UNIT_BUSY) ||
            (sg_is_forced(run) && run->doubted_at))
            return;
        sg_sleep(sg_until(next->wait.until));
    }
}

/* Each outcome has been announced as it came. */
static enum slurmguard_result sum_up(struct sg_run *run, const struct sg_next *next)
{
    struct slurmguard *guard = run->guard;
    const struct sg_typed *typed = &run->typed;
    const struct sg_action_type *type = sg_type_of(typed->kind);
    const struct sg_wait *refusal = &typed->refusal;
    const struct sg_action *unfinished = sg_find_unfinished(&run->progress.plan, NULL);
    const char *label = sg_label(guard, typed->name),
               *cause = next->wait.obstacle ? next->wait.cause.text : "";

    if (typed->is_dry_run && next->is_finished)
        return sg_end_call(guard, SLURMGUARD_OK, "%s would be %s; nothing was changed", label,
                           type->done);
    if (!typed->is_planned && run->progress.fence.is_for_maintenance && unfinished)
        return sg_end_call(guard, SLURMGUARD_REFUSED, "%s %s refused: %s", label,
                           sg_kind_words[typed->kind],
                           refusal->obstacle ? refusal->cause.text : cause);
    if (typed->state == SG_DONE && unfinished && sg_is_maintenance(unfinished->kind))
        return sg_end_call(guard, SLURMGUARD_OK, "the node stays reserved: %s", cause);
    /* Forcing must work without the controller. */
    if (sg_is_forced(run) && typed->is_planned && next->phase == SG_VERIFYING && run->doubted_at &&
        next->wait.obstacle != SG_NO_STORAGE)
        return sg_end_call(guard, SLURMGUARD_OK,
                           "a new slurmd answers, and slurmguard verifies it later: %s", cause);
    if (next->phase >= SG_ACTING && next->phase <= SG_FAILED)
        return sg_end_call(
            guard, SLURMGUARD_FAILED, "%s is not verified, so slurmguard keeps checking%s: %s",
            unfinished ? sg_label(guard, unfinished->name) : label,
            run->progress.fence.may_exist ? " and keeps the node closed if it can" : "", cause);
    /* An outcome is told only once it is stored. */
    if (typed->is_planned && typed->state == SG_PLANNED &&
        run->progress.acted_at >= run->progress.planned_at)
        return sg_end_call(
            guard, SLURMGUARD_FAILED,
            "the outcome of the %s of %s is not stored, so slurmguard checks it again: %s",
            sg_kind_words[typed->kind], label, cause);
    if (typed->state == SG_DONE || typed->state == SG_GIVEN_UP || typed->state == SG_STOPPED)
        return sg_end_call(guard,
                           typed->state == SG_DONE      ? SLURMGUARD_OK
                           : typed->state == SG_STOPPED ? SLURMGUARD_REFUSED
                                                        : SLURMGUARD_FAILED,
                           "%s", cause);

    /* If the node could not be opened again, the first obstacle is still the reason. */
    const struct sg_wait *wait =
        refusal->obstacle && next->phase != SG_WAITING ? refusal : &next->wait;

    return sg_end_call(guard, sg_obstacles[wait->obstacle].result, "%s %s refused: %s", label,
                       sg_kind_words[typed->kind], wait->cause.text);
}

static enum slurmguard_result carry_out(struct slurmguard *guard, struct sg_typed typed)
{
    struct sg_error error;
    struct sg_next next;
    struct sg_unit unit;
    enum slurmguard_result found = sg_find_target(guard, typed.name, &typed.name, &error);

    if (found != SLURMGUARD_OK)
        return sg_end_call(guard, found, "%s", error.text);
    /* It may be an alias. */
    if (sg_unit_read(guard, typed.name, &unit, NULL))
        typed.name = unit.name;

    struct sg_run run = {.guard = guard, .driver = SG_COMMAND, .typed = typed, .pool = guard->pool};

    drive_to_the_end(&run, &next);
    return sum_up(&run, &next);
}

static enum slurmguard_result make_now(struct slurmguard *guard, enum sg_action_kind kind,
                                       const char *unit, unsigned flags)
{
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (sg_settings(guard)->mistake)
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", sg_settings(guard)->mistake);
    if (!(flags & SLURMGUARD_FORCE) && !sg_is_node(guard, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);

    int lock = sg_lock_progress(guard, SG_LOCK_TIMEOUT, &error);

    if (lock < 0)
        return sg_end_call(guard, lock == SG_LOCK_IS_HELD ? SLURMGUARD_REFUSED : SLURMGUARD_FAILED,
                           "%s", error.text);

    enum slurmguard_result result = carry_out(
        guard, (struct sg_typed){.kind = kind,
                                 .name = unit,
                                 .skips = SG_TYPED_SKIPS |
                                          (flags & SLURMGUARD_FORCE ? SG_ONLY(SG_NO_SLOT) : 0),
                                 .is_forced = flags & SLURMGUARD_FORCE,
                                 .is_dry_run = flags & SLURMGUARD_DRY_RUN});

    close(lock);
    if ((result == SLURMGUARD_FAILED || flags & SLURMGUARD_FORCE) && !(flags & SLURMGUARD_DRY_RUN))
        sg_wake_runner(guard);
    else if (!(flags & SLURMGUARD_DRY_RUN))
        sg_refresh_runner(guard);
    return result;
}

enum slurmguard_result slurmguard_restart(struct slurmguard *guard, const char *unit,
                                          unsigned flags)
{
    return make_now(guard, SG_RESTART, unit, flags & (SLURMGUARD_DRY_RUN | SLURMGUARD_FORCE));
}

enum slurmguard_result slurmguard_reload(struct slurmguard *guard, const char *unit, unsigned flags)
{
    return make_now(guard, SG_RELOAD, unit, flags & SLURMGUARD_DRY_RUN);
}

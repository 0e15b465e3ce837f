/* cancel. It holds the lock on the progress file, so no restart follows its word. */
#include "verbs/verbs.h"

#include <syslog.h>
#include <unistd.h>

#include "runner/leftovers.h"
#include "runner/maintenance.h"
#include "runner/wake.h"
#include "slurm/controller.h"
#include "state/store.h"
#include "systemd/daemons.h"
#include "systemd/unit.h"

/* Which requests to end: all, or those of these units, or also those with a slurmd's name. */
struct choice {
    bool is_all, is_slurmd;
    struct sg_names units;
    sg_usec timeout;
};

static bool is_chosen(const struct choice *choice, const char *unit)
{
    return choice->is_all || sg_names_has(&choice->units, unit) ||
           (choice->is_slurmd && sg_is_slurmd_name(unit));
}

/* The same steps as the runner's, without any that would disturb the node. */
static void clean_up(struct slurmguard *guard, sg_usec timeout, struct sg_next *next)
{
    struct sg_run run = {.guard = guard, .driver = SG_CLEANUP, .pool = guard->pool};

    sg_drive_until_settled(&run, sg_now() + timeout, next);
    sg_begin_view(guard, run.pool);
}

/* systemd carries on whatever we say, and no job may arrive until it is done. */
static bool is_under_way(struct slurmguard *guard, const struct sg_action *action)
{
    struct sg_unit unit;

    if (sg_is_maintenance(action->kind))
        return action->state <= SG_BEGUN;
    return action->state == SG_BEGUN &&
           (!sg_unit_read(guard, action->name, &unit, NULL) || unit.state == SG_UNIT_CHANGING);
}

static const char *how_to_stop(struct slurmguard *guard, const struct sg_action *action)
{
    if (action->kind == SG_REBOOT)
        return "; scontrol cancel_reboot may still stop it";
    return sg_is_maintenance(action->kind)
               ? sg_text(guard, "; to kill it, run: systemctl stop %s", sg_unit_of(guard, action))
               : "";
}

static bool end_requests(struct slurmguard *guard, const struct choice *choice,
                         const struct sg_progress *progress, struct sg_names *ended,
                         struct sg_error *error)
{
    struct sg_requests requests;

    if (!sg_requests_list(guard, &requests, error))
        return false;
    SG_EACH (request, &requests) {
        if (!is_chosen(choice, request->name))
            continue;
        if (!sg_request_end(guard, request->name, SG_FOREVER, false, error))
            return false;

        const struct sg_action_type *type = sg_type_of(sg_kind_of(request->name));

        if (type->clean_up)
            type->clean_up(guard);
        if (!sg_find_unfinished(&progress->plan, request->name))
            sg_names_add(guard, ended, request->name);
    }
    return true;
}

/* `action` is as it was before. */
static void tell_given_up(struct slurmguard *guard, const struct sg_action *action)
{
    if (action->kind == SG_RESTART)
        sg_tell(guard, LOG_WARNING,
                "the unfinished restart of %s is cancelled; check that the unit runs",
                action->name);
    /* Nothing else would put these versions into the history. */
    if (action->changes.count && !action->failures && !*action->failure)
        sg_announce_notice(
            guard, &(struct sg_notice){SG_EVENT_UPGRADED, action->name,
                                       "the packages are upgraded, and the node was not verified",
                                       sg_kind_words[action->kind], action->changes, NULL});
}

static void give_up(const struct choice *choice, struct sg_action *action)
{
    action->failures = 0;
    if (choice->is_all || !sg_is_maintenance(action->kind) || sg_has_ended(action)) {
        action->state = SG_CANCELLED;
    } else if (action->state == SG_RUN_FAILED) {
        /* A command that has failed may have replaced a driver all the same. */
        action->state = SG_ENDED;
    } else {
        /* A reboot that was not made calls for nothing more, least of all for another. */
        action->state = SG_UNVERIFIED;
        action->failure = "the node has not rebooted";
    }
}

static enum slurmguard_result give_up_actions(struct slurmguard *guard, const struct choice *choice,
                                              struct sg_progress *progress, struct sg_names *ended,
                                              struct sg_error *error)
{
    struct sg_actions given_up = {0};

    SG_EACH (action, &progress->plan) {
        if (!sg_is_unfinished(action) || !is_chosen(choice, action->name))
            continue;
        if (!is_under_way(guard, action)) {
            SG_ADD(guard, &given_up, action);
            give_up(choice, action);
            continue;
        }
        sg_explain(error, "%s is under way, and cannot be cancelled%s",
                   sg_subject(guard, action->kind, action->name), how_to_stop(guard, action));
        if (!choice->is_all)
            return SLURMGUARD_REFUSED;
        sg_tell(guard, LOG_WARNING, "%s; check that it ends well%s", error->text,
                !progress->fence.may_exist ? ""
                : progress->fence.is_for_maintenance
                    ? ", and then remove the node's reservation with scontrol delete"
                    : "; the node's reservation is left to expire");
    }
    /* A request that outlived its action would have it made again. */
    if (!end_requests(guard, choice, progress, ended, error) ||
        !sg_progress_store(guard, progress, error))
        return SLURMGUARD_FAILED;
    SG_EACH (action, &given_up) {
        tell_given_up(guard, action);
        sg_names_add(guard, ended, action->name);
    }
    return SLURMGUARD_OK;
}

/* Our file may have been lost, but the controller knows which reservations are ours. */
static void lift_unrecorded(struct slurmguard *guard)
{
    struct sg_slurmd slurmd;
    uint64_t count = 0;

    if (!sg_any_task_runs(guard) && sg_slurmd_describe(guard, NULL, &slurmd, NULL) &&
        sg_slurmd_locate(guard, &slurmd, NULL) &&
        sg_lift(guard, &slurmd.address, true, &count, NULL) && count)
        sg_announce(guard, SG_EVENT_ENDED, "", SG_LEFTOVER_NEWS);
}

static enum slurmguard_result cancel_with_lock(struct slurmguard *guard, struct choice *choice,
                                               struct sg_names *ended, struct sg_error *error)
{
    struct sg_progress progress;
    struct sg_error damage;
    struct sg_next next;
    bool is_sound = sg_progress_load(guard, &progress, NULL);
    bool has_record = !is_sound || progress.phase != SG_WAITING || progress.gap;

    if (choice->is_slurmd && *progress.slurmd)
        sg_names_add(guard, &choice->units, progress.slurmd);
    /* What has begun may finish first. A failure is not looked at again, as that is slow. */
    if (!is_sound || (progress.phase != SG_WAITING && progress.phase != SG_FAILED))
        clean_up(guard, choice->timeout, &next);
    if (!sg_progress_load(guard, &progress, &damage))
        sg_tell(guard, LOG_WARNING, "%s; a reservation would expire by itself", damage.text);

    enum slurmguard_result result = give_up_actions(guard, choice, &progress, ended, error);

    if (result != SLURMGUARD_OK)
        return result;
    clean_up(guard, 0, &next);
    /* A reservation that stays is no reason to fail: it expires, and the runner tries again. */
    if (next.wait.obstacle && !choice->is_all && progress.fence.may_exist &&
        next.phase != SG_OPENING)
        sg_tell(guard, LOG_WARNING, "the node stays reserved: %s", next.wait.cause.text);
    else if (next.wait.obstacle && next.phase == SG_OPENING)
        sg_tell(guard, LOG_WARNING, "%s", next.wait.cause.text);
    if (!has_record && choice->is_slurmd)
        lift_unrecorded(guard);
    return SLURMGUARD_OK;
}

static enum slurmguard_result cancel(struct slurmguard *guard, struct choice *choice,
                                     struct sg_names *ended, struct sg_error *error)
{
    int lock = sg_lock_progress(guard, choice->is_all ? choice->timeout : SG_LOCK_TIMEOUT, error);

    if (lock < 0)
        return SLURMGUARD_FAILED;

    enum slurmguard_result result = cancel_with_lock(guard, choice, ended, error);

    SG_EACH (name, ended)
        sg_ending_save(guard, *name, SLURMGUARD_REFUSED, "the request was cancelled");
    close(lock);
    sg_refresh_runner(guard);
    return result;
}

static const char *describe(struct slurmguard *guard, const char *unit)
{
    if (sg_is_maintenance(sg_kind_of(unit)))
        return sg_text(guard, "%s is cancelled", sg_subject(guard, sg_kind_of(unit), unit));
    return sg_text(guard, "%s restart cancelled", sg_label(guard, unit));
}

bool sg_cancel_all(struct slurmguard *guard, struct sg_error *error)
{
    struct sg_names ended = {0};
    /* apt may be waiting. */
    enum slurmguard_result result =
        cancel(guard, &(struct choice){.is_all = true, .timeout = 10 * SG_SEC}, &ended, error);

    SG_EACH (unit, &ended)
        sg_announce(guard, SG_EVENT_ENDED, *unit, describe(guard, *unit));
    return result == SLURMGUARD_OK;
}

enum slurmguard_result slurmguard_cancel(struct slurmguard *guard, const char *unit)
{
    struct choice choice = {.is_slurmd = !unit || sg_equal(unit, "slurmd"), .timeout = 10 * SG_SEC};
    struct sg_daemons running = {0};
    struct sg_names ended = {0};
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;

    const char *name = choice.is_slurmd ? "slurmd" : sg_service_name(guard, unit);

    if (!name)
        return sg_end_call(guard, SLURMGUARD_INVALID, "\"%s\" is not the name of a service", unit);
    sg_names_add(guard, &choice.units, name);
    if (choice.is_slurmd)
        sg_running_slurmds(guard, &running, NULL);
    SG_EACH (slurmd, &running)
        sg_names_add(guard, &choice.units, slurmd->unit);

    enum slurmguard_result result = cancel(guard, &choice, &ended, &error);

    if (result != SLURMGUARD_OK)
        return sg_end_call(guard, result, "%s", error.text);
    if (ended.count == 0)
        return sg_end_call(guard, result, "no restart of %s is pending", name);
    /* The last is the message. */
    for (size_t i = 0; i < ended.count; i++)
        (i + 1 < ended.count ? sg_announce : sg_record)(guard, SG_EVENT_ENDED, ended.at[i],
                                                        describe(guard, ended.at[i]));
    return sg_end_call(guard, result, "%s", describe(guard, ended.at[ended.count - 1]));
}

static enum slurmguard_result cancel_maintenance(struct slurmguard *guard, const char *name)
{
    struct choice choice = {.units = {.count = 1, .at = &name}, .timeout = 10 * SG_SEC};
    struct sg_names ended = {0};
    struct sg_error error;
    enum slurmguard_result result = cancel(guard, &choice, &ended, &error);

    if (result != SLURMGUARD_OK)
        return sg_end_call(guard, result, "%s", error.text);
    if (ended.count == 0)
        return sg_end_call(guard, result, "%s is not pending",
                           sg_subject(guard, sg_kind_of(name), name));
    sg_record(guard, SG_EVENT_ENDED, name, describe(guard, name));
    return sg_end_call(guard, result, "%s", describe(guard, name));
}

enum slurmguard_result slurmguard_cancel_task(struct slurmguard *guard, const char *name)
{
    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;

    const char *key = name ? sg_task_name(guard, name) : NULL;

    return key ? cancel_maintenance(guard, key)
               : sg_end_call(guard, SLURMGUARD_INVALID, "\"%s\" is not the name of a task",
                             name ? name : "");
}

enum slurmguard_result slurmguard_cancel_packages(struct slurmguard *guard)
{
    return sg_begin_call(guard) ? cancel_maintenance(guard, SG_PACKAGES_NAME) : SLURMGUARD_FAILED;
}

enum slurmguard_result slurmguard_cancel_reboot(struct slurmguard *guard)
{
    return sg_begin_call(guard) ? cancel_maintenance(guard, SG_REBOOT_NAME) : SLURMGUARD_FAILED;
}

#include "runner/maintenance.h"

#include <inttypes.h>

#include "runner/fence.h"
#include "runner/health/health.h"

#define SYSTEMD_CANNOT_EXECUTE 203

/* What is owed may cure a node that is not well, but not a command that has failed. */
static bool is_stopped_by_failure(const struct sg_progress *progress, const char *name)
{
    SG_EACH (action, &progress->plan)
        if (action->state == SG_RUN_FAILED)
            return true;
    return progress->phase == SG_FAILED && !sg_names_has(&progress->owed, name);
}

bool sg_draft_maintenance(struct sg_run *run, struct sg_draft *draft, const char *name, uint64_t id,
                          struct sg_wait *wait)
{
    const struct sg_progress *progress = &run->progress;
    struct sg_action action = {
        .kind = sg_kind_of(name), .name = name, .detail = "", .planned_at = sg_now(), .id = id};

    if (!run->settings->fence)
        return sg_wait_for(wait, SG_PREFLIGHT, "with fence = none the node cannot be closed");
    if (!*draft->slurmd_unit)
        return sg_wait_for(wait, SG_PREFLIGHT,
                           "no slurmd is running, so the node cannot be closed and verified");
    if (is_stopped_by_failure(progress, name))
        return sg_wait_for(wait, SG_UNIT_BUSY,
                           "an earlier action has failed; correct that, or cancel it");
    if (!sg_boot_is_over(run->guard, &wait->cause))
        return sg_blocked(wait, SG_UNIT_BUSY);

    /* Any of them may start slurmd. */
    if (!sg_start_would_undo_nothing(&draft->slurmd.node, wait) ||
        !sg_fence_would_hold(run, draft, wait))
        return false;
    draft->length = run->settings->maintenance.timeout;
    return SG_ADD(run->guard, &draft->actions, &action);
}

const char *sg_unit_of(struct slurmguard *guard, const struct sg_action *action)
{
    return sg_text(guard, SG_TASK_UNIT_PREFIX "%s-%" PRIu64 ".service",
                   action->kind == SG_TASK ? sg_task_label(guard, action->name) : action->name,
                   action->id);
}

enum sg_readiness sg_inspect_command(struct sg_run *run, struct sg_action *action,
                                     const union sg_target *target, struct sg_wait *wait)
{
    struct sg_task_unit task;

    if (!sg_task_unit_read(run->guard, sg_unit_of(run->guard, action), &task, &wait->cause))
        return sg_not_yet(wait, SG_DOUBT);
    if (task.state != SG_TASK_ABSENT || task.was_stopped)
        return sg_note_begun(run, action);
    return target->argv ? SG_READY : SG_PUT_OFF;
}

bool sg_start_command(struct sg_run *run, struct sg_action *action, const union sg_target *target,
                      struct sg_wait *wait)
{
    struct sg_command command = {target->argv, (const char *[]){SG_SAFE_PATH, "HOME=/root", NULL},
                                 run->settings->maintenance.timeout};

    return sg_task_unit_start(run->guard, sg_unit_of(run->guard, action), &command, NULL,
                              &wait->cause) ||
           sg_blocked(wait, SG_DOUBT);
}

static const char *describe_failure(struct slurmguard *guard, const struct sg_task_unit *task)
{
    if (task->state == SG_TASK_ABSENT)
        return "someone has stopped it";
    if (task->status == SG_TIMED_OUT)
        return "it was still running after [maintenance] timeout, and was killed";
    if (task->status == SYSTEMD_CANNOT_EXECUTE)
        return "it ended with exit status 203, which systemd gives when it cannot start the "
               "program";
    return task->status < 0 ? "it was killed by a signal"
                            : sg_text(guard, "it ended with exit status %d", task->status);
}

enum sg_condition sg_verify_command(struct sg_run *run, struct sg_action *action,
                                    void (*note_end)(struct sg_run *run, struct sg_action *action,
                                                     int status),
                                    struct sg_wait *found)
{
    struct slurmguard *guard = run->guard;
    const char *name = sg_unit_of(guard, action);
    struct sg_task_unit task;

    if (action->state == SG_BEGUN) {
        if (!sg_task_unit_read(guard, name, &task, &found->cause))
            return SG_UNKNOWN;
        if (task.state == SG_TASK_RUNNING) {
            action->detail =
                sg_text(guard, "it is running%s; for its output, run: journalctl -u %s",
                        action->has_met_job ? ", and " SG_JOB_GOT_IN : "", name);
            sg_explain(&found->cause, "%s is running",
                       sg_subject(guard, action->kind, action->name));
            found->pid = task.pid;
            return SG_RUNNING;
        }
        /* The fence may have been lost since it was last seen. */
        run->fence.renew_at = 0;
        sg_keep_fence(run, &(struct sg_wait){0});
        action->state = task.state == SG_TASK_ENDED && task.status == 0 ? SG_ENDED : SG_RUN_FAILED;
        action->failure = action->state == SG_ENDED ? "" : describe_failure(guard, &task);
        run->progress.acted_at = sg_now();
        if (note_end && task.state == SG_TASK_ENDED)
            note_end(run, action, task.status);
        /* Until this is stored, only the unit knows. */
        if (!sg_progress_store(guard, &run->progress, &found->cause))
            return SG_UNKNOWN;
    }
    sg_task_unit_remove(guard, name);
    if (action->state != SG_RUN_FAILED)
        return SG_WELL;
    sg_explain(&found->cause,
               "%s; for its output, run: journalctl -u %s; to accept that, run: slurmguard "
               "cancel --%s%s%s",
               action->failure, name, sg_kind_words[action->kind],
               action->kind == SG_TASK ? " " : "",
               action->kind == SG_TASK ? sg_task_label(guard, action->name) : "");
    return SG_BROKEN;
}

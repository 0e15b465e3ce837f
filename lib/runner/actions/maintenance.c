#include "runner/actions/maintenance.h"

#include <inttypes.h>

#include "runner/checks.h"
#include "runner/gate.h"

/* So long a node that does not come back keeps its slot. */
#define FENCE_LENGTH (7 * SG_DAY)
#define SYSTEMD_CANNOT_EXECUTE 203

bool sg_maintenance_may_begin(struct sg_run *run, const struct sg_draft *draft,
                              struct sg_wait *wait)
{
    const struct sg_progress *progress = &run->progress;

    if (!run->settings.fence)
        return sg_wait_for(wait, SG_PREFLIGHT, "with fence = none the node cannot be closed");
    if (!*draft->slurmd_unit)
        return sg_wait_for(wait, SG_PREFLIGHT,
                           "no slurmd is running, so the node cannot be closed and verified");
    if (progress->phase == SG_FAILED)
        return sg_wait_for(wait, SG_UNIT_BUSY,
                           "an earlier action has failed; correct that, or cancel it");
    /* Any of them may start slurmd. */
    return sg_start_would_undo_nothing(&draft->slurmd.node, wait);
}

bool sg_draft_maintenance(struct sg_run *run, struct sg_draft *draft,
                          const struct sg_request *request)
{
    struct sg_action action = {.kind = sg_kind_of(request->name),
                               .name = request->name,
                               .detail = "",
                               .failure = "",
                               .planned_at = sg_now(),
                               .id = request->last_at};

    draft->length = FENCE_LENGTH;
    return SG_ADD(run->guard, &draft->actions, &action);
}

const char *sg_unit_of(struct slurmguard *guard, const struct sg_action *action)
{
    return sg_text(guard, SG_TASK_UNIT_PREFIX "%s-%" PRIu64 ".service",
                   action->kind == SG_TASK ? sg_task_label(guard, action->name) : action->name,
                   action->id);
}

void sg_begin_command(struct sg_run *run, struct sg_action *action, const char *const *argv,
                      struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;
    const char *name = sg_unit_of(guard, action);
    struct sg_command command = {argv, (const char *[]){SG_SAFE_PATH, "HOME=/root", NULL},
                                 run->settings.maintenance.timeout};
    struct sg_task_unit task;
    bool is_known = sg_task_unit_read(guard, name, &task, &wait->cause);

    if (is_known && task.was_stopped)
        task.state = SG_TASK_ENDED;
    if (is_known && task.state == SG_TASK_ABSENT && argv &&
        sg_is_still_closed(run, true, &run->setback)) {
        if (sg_task_unit_start(guard, name, &command, NULL, &run->setback.cause))
            task.state = SG_TASK_RUNNING;
        else if ((is_known = sg_task_unit_read(guard, name, &task, &wait->cause)) &&
                 task.state == SG_TASK_ABSENT)
            sg_blocked(&run->setback, SG_DOUBT);
    }
    if (!is_known) {
        sg_blocked(wait, SG_DOUBT);
        return;
    }
    /* An earlier run under this name may have failed, and that failure then stands. */
    if (task.state == SG_TASK_ABSENT) {
        action->outcome = action->failures ? SG_UNWELL : SG_NOT_MADE;
        action->has_ended = action->failures > 0;
        return;
    }
    *action = (struct sg_action){
        .kind = action->kind,
        .name = action->name,
        .outcome = SG_BEGUN,
        .detail = sg_text(guard, "it is running; for its output, run: journalctl -u %s", name),
        .failure = "",
        .planned_at = action->planned_at,
        .id = action->id};
    run->progress.acted_at = sg_now();
    run->has_looked_for_needs = false;
    run->setback = (struct sg_wait){0};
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

enum sg_finding sg_verify_command(struct sg_run *run, struct sg_action *action,
                                  bool (*is_harmless)(int status), struct sg_error *cause)
{
    struct slurmguard *guard = run->guard;
    const char *name = sg_unit_of(guard, action);
    struct sg_task_unit task;

    if (!action->has_ended) {
        if (!sg_task_unit_read(guard, name, &task, cause))
            return SG_UNKNOWN;
        action->old_pid = (uint64_t)task.pid;
        if (task.state == SG_TASK_RUNNING) {
            sg_explain(cause, "%s is running", sg_subject(guard, action->kind, action->name));
            return SG_UNDER_WAY;
        }
        action->has_ended = true;
        run->progress.acted_at = sg_now();
        if (task.state == SG_TASK_ENDED && task.status == 0)
            action->meets_until = action->id;
        else if (task.state != SG_TASK_ENDED || !is_harmless || !is_harmless(task.status))
            action->failure = describe_failure(guard, &task);
        /* Until this is stored, only the unit knows. */
        if (!sg_progress_store(guard, &run->progress, cause))
            return SG_UNKNOWN;
        sg_task_unit_remove(guard, name);
    }
    if (!*action->failure)
        return SG_OVER;
    sg_explain(cause,
               "%s; for its output, run: journalctl -u %s; to open the node, run: slurmguard "
               "cancel --%s%s%s",
               action->failure, name, sg_kind_words[action->kind],
               action->kind == SG_TASK ? " " : "",
               action->kind == SG_TASK ? sg_task_label(guard, action->name) : "");
    return SG_BROKEN;
}

/* A task: an administrator's command. Its request ends when it starts, so it cannot run twice. */
#include "runner/maintenance.h"
#include "runner/queue.h"

static bool versions(struct slurmguard *guard, const struct sg_request *request,
                     struct sg_versions *found, struct sg_error *error)
{
    struct sg_version version = {.request = request->name, .identity = request->command};

    (void)error;
    sg_names_add(guard, &version.words, sg_task_label(guard, request->name));
    SG_ADD(guard, found, &version);
    return true;
}

static bool plan(struct sg_run *run, struct sg_draft *draft, const struct sg_entry *entry,
                 struct sg_wait *wait)
{
    const char *name = entry->request.name;
    const struct sg_request *request = &entry->request;

    if (!request->command.count)
        return sg_wait_for(wait, SG_PREFLIGHT,
                           "the file of the task cannot be read; request it again, or run: "
                           "slurmguard cancel --task %s",
                           sg_task_label(run->guard, name));
    return sg_draft_maintenance(run, draft, name, request->id, wait);
}

static enum sg_readiness inspect(struct sg_run *run, struct sg_action *action,
                                 union sg_target *target, struct sg_wait *wait)
{
    const struct sg_request *request = sg_load_request(run->guard, action->name);

    target->argv =
        request && request->id == action->id ? sg_as_argv(run->guard, &request->command) : NULL;
    return sg_inspect_command(run, action, target, wait);
}

static enum sg_condition verify(struct sg_run *run, struct sg_action *action, struct sg_wait *found)
{
    if (!sg_task_end(run->guard, action->name, action->id, &found->cause))
        return SG_UNKNOWN;
    return sg_verify_command(run, action, NULL, found);
}

static bool conclude(struct sg_run *run, struct sg_action *action, struct sg_error *cause)
{
    (void)cause;
    action->state = SG_DONE;
    action->detail = sg_text(run->guard, "%s is done: it ended with exit status 0",
                             sg_subject(run->guard, action->kind, action->name));
    return true;
}

/* Only a new request under its name. It has no preflight, as it may be what mends slurmd. */
static bool plan_retry(struct sg_run *run, struct sg_action *action, struct sg_wait *wait)
{
    const struct sg_request *request = sg_load_request(run->guard, action->name);
    struct sg_action next = {
        .kind = SG_TASK, .name = action->name, .detail = "", .planned_at = sg_now()};

    (void)wait;
    SG_EACH (other, &run->progress.plan)
        if (other->state == SG_PLANNED ||
            (sg_is_maintenance(other->kind) && sg_is_failing(other) && !sg_has_ended(other) &&
             !sg_equal(other->name, action->name)))
            return false;
    if (run->driver != SG_RUNNER || !sg_is_failing(action) || action->is_news || !request ||
        request->id == action->id || !request->command.count ||
        run->put_off[SG_TASK].wait.obstacle ||
        !sg_may_begin(run, &(struct sg_entry){.request = *request, .kind = SG_TASK}))
        return false;
    next.id = request->id;
    return SG_ADD(run->guard, &run->progress.plan, &next);
}

const struct sg_action_type sg_task_type = {
    .done = "done",
    .event = SG_EVENT_TASK_DONE,
    .needs_idle_node = true,
    .versions = versions,
    .plan = plan,
    .inspect = inspect,
    .act = sg_start_command,
    .verify = verify,
    .conclude = conclude,
    .plan_retry = plan_retry,
};

/* A task: an administrator's command. Its request ends when it starts, so nothing can run it twice.
 */
#include "runner/actions/maintenance.h"
#include "runner/checks.h"

static const char *reason_to_end(struct sg_run *run, const struct sg_request *request,
                                 struct sg_wait *wait)
{
    (void)run;
    (void)request;
    (void)wait;
    return NULL;
}

static bool plan(struct sg_run *run, struct sg_draft *draft, const char *name, struct sg_wait *wait)
{
    const struct sg_request *request = sg_find_request(&run->requests, name);

    if (!request || !request->command.count)
        return sg_wait_for(wait, SG_PREFLIGHT,
                           "the file of the task cannot be read; request it again, or run: "
                           "slurmguard cancel --task %s",
                           sg_task_label(run->guard, name));
    return sg_draft_maintenance(run, draft, request);
}

/* NULL if it was cancelled, or if that cannot be told. */
static const struct sg_request *find_request(struct slurmguard *guard, const char *name)
{
    struct sg_requests requests;

    return sg_requests_list(guard, &requests, NULL) ? sg_find_request(&requests, name) : NULL;
}

static void begin(struct sg_run *run, struct sg_action *action, struct sg_wait *wait)
{
    const struct sg_request *request = find_request(run->guard, action->name);

    sg_begin_command(run, action,
                     request && request->last_at == action->id
                         ? sg_as_argv(run->guard, &request->command)
                         : NULL,
                     wait);
    /* The new run was put off, and its request stays. */
    if (action->outcome == SG_UNWELL)
        action->id = action->failed_id;
}

static enum sg_finding verify(struct sg_run *run, struct sg_action *action, struct sg_error *cause)
{
    if (!sg_request_end(run->guard, action->name, action->id, false, cause))
        return SG_UNKNOWN;
    return sg_verify_command(run, action, NULL, cause);
}

static bool conclude(struct sg_run *run, struct sg_action *action, struct sg_error *cause)
{
    (void)cause;
    action->outcome = SG_DONE;
    action->detail = sg_text(run->guard, "%s is done: it ended with exit status 0",
                             sg_subject(run->guard, action->kind, action->name));
    return true;
}

/* Only a new request under its name. */
static void plan_retry(struct sg_run *run, struct sg_action *action)
{
    const struct sg_request *request = find_request(run->guard, action->name);

    if (!request || request->last_at == action->id || !request->command.count ||
        !sg_is_allowed(run, &run->setback) || !sg_is_quiet(run, true, &run->setback))
        return;
    action->outcome = SG_PLANNED;
    action->has_ended = false;
    action->failed_id = action->id;
    action->id = request->last_at;
}

const struct sg_action_type sg_task_type = {
    .done = "done",
    .event = SG_EVENT_TASK_DONE,
    .needs_idle_node = true,
    .reason_to_end = reason_to_end,
    .plan = plan,
    .begin = begin,
    .verify = verify,
    .conclude = conclude,
    .plan_retry = plan_retry,
};

/*
 * Verifying: give each action its own outcome. All that this needs is in the progress file, in
 * systemd and at the controller, so it serves the same after a crash at any point.
 */
#include "runner/health.h"
#include "runner/needs.h"
#include "runner/plan.h"

static void record_failure(struct sg_run *run, struct sg_action *action,
                           const struct sg_error *cause)
{
    /* Its command has done what it was to do, and must not be thought to need another run. */
    bool has_succeeded = action->has_ended && !*action->failure;

    action->detail =
        sg_text(run->guard, has_succeeded ? "the node is not well after %s: %s" : "%s failed: %s",
                sg_subject(run->guard, action->kind, action->name), cause->text);
    if (action->outcome == SG_UNWELL)
        return;
    action->outcome = SG_UNWELL;
    action->retry_at = sg_now() + sg_back_off(SG_SEC, SG_MINUTE, action->failures++);
    /* The failure that keeps it down is the news. */
    action->is_news = action->finding != SG_KEPT_DOWN;
    run->progress.has_failed = true;
}

static void record(struct sg_run *run, struct sg_action *action, enum sg_finding finding,
                   const struct sg_error *cause, struct sg_wait *wait)
{
    action->finding = finding;
    if (finding == SG_UNDER_WAY && sg_is_maintenance(action->kind) && !action->has_ended) {
        sg_wait_for(wait, SG_MAINTENANCE, "%s", cause->text);
        wait->pid = (pid_t)action->old_pid;
    } else if (finding == SG_UNDER_WAY || finding == SG_UNKNOWN) {
        sg_wait_for(wait, finding == SG_UNKNOWN ? SG_DOUBT : SG_UNIT_BUSY, "%s", cause->text);
    } else if (finding != SG_OVER) {
        record_failure(run, action, cause);
    }
}

static bool is_over(const struct sg_action *action)
{
    return action && sg_is_unfinished(action) && action->finding == SG_OVER;
}

/* The node's health is slurmd's outcome. In a plan without slurmd, it is that of the last actions.
 */
static void check_node(struct sg_run *run, bool are_all_over, struct sg_wait *wait)
{
    const struct sg_action *slurmd = sg_find_unfinished(&run->progress.plan, run->progress.slurmd);
    struct sg_error cause;

    if (!are_all_over && !is_over(slurmd))
        return;

    enum sg_finding finding = sg_check_slurmd_and_controller(run, &cause);

    if (finding == SG_OVER && are_all_over)
        finding = sg_run_verify_program(run, &cause);
    /* Another restart of some other unit would not help slurmd. */
    if (finding == SG_WORTH_A_RETRY && !slurmd)
        finding = SG_BROKEN;
    SG_EACH (action, &run->progress.plan)
        if (is_over(action) && (!slurmd || action == slurmd))
            record(run, action, finding, &cause, wait);
}

static const struct sg_action *first_failure(const struct sg_actions *plan)
{
    const struct sg_action *found = NULL;

    SG_EACH (action, plan)
        if (action->outcome == SG_UNWELL && (!found || found->finding == SG_KEPT_DOWN))
            found = action;
    return found;
}

/* After the window, nothing new begins. But the node must not open with its work half done. */
static struct sg_names find_consequences(struct sg_run *run, const struct sg_names *wanted)
{
    struct sg_names found = {0};

    SG_EACH (request, &run->requests)
        if (request->if_stale && sg_kind_of(request->name) != SG_PACKAGES &&
            sg_names_has(wanted, request->name))
            sg_names_add(run->guard, &found, request->name);
    return found;
}

/* All that is due shares the fence. The node is checked last: a new driver may need the reboot. */
static bool plan_what_follows(struct sg_run *run)
{
    int64_t now = sg_wall_seconds();
    struct sg_wait wait = {0};
    struct sg_names wanted;

    if (!run->progress.fence.is_for_maintenance || run->driver != SG_RUNNER)
        return false;
    if (!run->has_looked_for_needs)
        sg_request_what_is_needed(run->guard, &run->settings);
    run->has_looked_for_needs = true;
    /* A reboot or a restart is judged before anything else is done to the node. */
    SG_EACH (action, &run->progress.plan)
        if (sg_is_unfinished(action) && action->kind != SG_TASK && action->kind != SG_PACKAGES)
            return false;
    if (run->progress.phase != SG_VERIFYING || run->setback.obstacle ||
        !sg_find_wanted(run, &wanted, &wait))
        return false;
    if (sg_window_next(&run->settings.window, now) > now)
        wanted = find_consequences(run, &wanted);
    return wanted.count && sg_extend_plan(run, &wanted, &wait);
}

enum sg_phase sg_verifying(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_actions *plan = &run->progress.plan;
    bool are_all_over = true;
    struct sg_error cause;

    SG_EACH (action, plan) {
        if (!sg_is_unfinished(action))
            continue;
        record(run, action, sg_type_of(action->kind)->verify(run, action, &cause), &cause, wait);
        are_all_over &= is_over(action);
    }
    if (are_all_over && sg_find_unfinished(plan, NULL) && plan_what_follows(run))
        return SG_ACTING;
    if (sg_find_unfinished(plan, NULL))
        check_node(run, are_all_over, wait);
    SG_EACH (action, plan)
        if (is_over(action) && !sg_type_of(action->kind)->conclude(run, action, &cause))
            record(run, action, SG_UNDER_WAY, &cause, wait);

    const struct sg_action *failure = first_failure(plan);

    if (wait->obstacle == SG_UNIT_BUSY)
        sg_look_again_soon(&run->progress, wait);
    if (failure && !sg_is_settling(&run->progress))
        sg_wait_for(wait, SG_ACTION_FAILED, "%s", failure->detail);
    return failure ? SG_FAILED : sg_find_unfinished(plan, NULL) ? SG_VERIFYING : SG_OPENING;
}

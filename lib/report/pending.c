/* The requests and the unfinished actions, each with what it waits for. */
#include "report/report.h"

#include "runner/answer.h"
#include "runner/obstacle.h"
#include "state/notes.h"
#include "state/progress.h"
#include "state/requests.h"
#include "state/store.h"
#include "systemd/unit.h"

struct view {
    struct slurmguard *guard;
    const struct slurmguard_status *status;
    struct sg_progress progress;
    struct sg_error damage; /* of the progress file; "" if there is none */
    struct sg_waiting note; /* the runner's */
    bool has_runner;
    struct SG_LIST_OF(struct slurmguard_pending *) list;
};

static void set_wait(struct slurmguard_pending *pending, enum sg_obstacle obstacle,
                     const char *detail)
{
    pending->waits_for = sg_obstacles[obstacle].name;
    pending->detail = detail;
}

static bool waits_for(const struct slurmguard_pending *pending, enum sg_obstacle obstacle)
{
    return sg_equal(pending->waits_for, sg_obstacles[obstacle].name);
}

static void take_note(const struct view *view, struct slurmguard_pending *pending)
{
    pending->waits_for = view->has_runner ? view->note.obstacle : "";
    pending->detail = view->note.detail;
}

static void explain_action(const struct view *view, const struct sg_action *action,
                           struct slurmguard_pending *pending)
{
    const char *subject = sg_subject(view->guard, action->kind, action->name);
    const struct sg_names *owed = &view->progress.owed;

    if (action->failures)
        set_wait(pending, SG_ACTION_FAILED,
                 *action->detail ? action->detail : "the restart failed");
    else if (view->status->storage_error) /* so the stored state may be out of date */
        set_wait(pending, SG_NO_STORAGE, view->status->storage_error);
    else if (sg_is_maintenance(action->kind) && action->state == SG_BEGUN && *action->detail)
        set_wait(pending, SG_MAINTENANCE, action->detail);
    else if (waits_for(pending, SG_DOUBT))
        pending->detail =
            sg_text(view->guard, "%s is not verified yet: %s", subject, pending->detail);
    else if (sg_has_ended(action) && owed->count)
        set_wait(pending, SG_MAINTENANCE,
                 sg_text(view->guard, "%s is over, and the node stays closed for %s", subject,
                         sg_subject(view->guard, sg_kind_of(owed->at[0]), owed->at[0])));
    else if (sg_has_ended(action) && waits_for(pending, SG_UNIT_BUSY))
        pending->detail = sg_text(view->guard, "%s is over, and the node is being verified: %s",
                                  subject, pending->detail);
    else
        set_wait(pending, SG_UNIT_BUSY,
                 sg_text(view->guard, "%s is %s", subject,
                         action->state > SG_BEGUN ? "over, and the node is being verified"
                                                  : "under way"));
}

/* What keeps the runner from every request. It cannot say these of itself. */
static bool explain_runner(const struct view *view, struct slurmguard_pending *pending)
{
    if (*view->damage.text)
        set_wait(pending, SG_NO_STORAGE, sg_copy(view->guard, view->damage.text));
    else if (!view->has_runner && !sg_unit_is_active(view->guard, SG_PATH_UNIT))
        set_wait(pending, SG_CLEAR,
                 "the runner, which cannot start as " SG_PATH_UNIT
                 " is off; run: slurmguard enable");
    else
        return waits_for(pending, SG_FENCE_STAYS) && view->progress.phase == SG_OPENING;
    return true;
}

static void explain_request(const struct view *view, const struct sg_request *request,
                            struct slurmguard_pending *pending)
{
    struct sg_wait wait = sg_wait_of(view->guard, request, &view->progress);

    if (wait.obstacle == SG_ACTION_FAILED)
        set_wait(pending, SG_CLEAR,
                 sg_text(view->guard, "the runner attends to another failure first: %s",
                         wait.cause.text));
    else if (!wait.obstacle || wait.obstacle == SG_FENCE_STAYS)
        set_wait(pending, SG_CLEAR, "slurmguard is about to check the node again");
    else
        set_wait(pending, wait.obstacle, sg_copy(view->guard, wait.cause.text));
    /* What stops the request may stop its gap too, and is said once. */
    if (view->has_runner && *view->note.overdue &&
        !sg_ends_with(view->note.overdue, pending->detail))
        pending->detail = sg_text(view->guard, "%s; %s", pending->detail, view->note.overdue);
}

/* A new task under the name of one that failed has not itself failed. */
static bool is_another_run(const struct sg_action *action, uint64_t id)
{
    return action->kind == SG_TASK && action->failures && id && id != action->id;
}

/* Each try to close the node has a plan. Until one succeeds, the last refusal is what counts. */
static bool was_closing_refused(const struct view *view, const struct sg_action *action,
                                const struct slurmguard_pending *pending)
{
    return (view->progress.phase == SG_CLOSING || view->progress.phase == SG_OPENING) &&
           !action->failures &&
           (waits_for(pending, SG_NO_FENCE) || waits_for(pending, SG_NO_SLOT) ||
            waits_for(pending, SG_CONTROLLER_JOB) || waits_for(pending, SG_DOUBT));
}

static void add(struct view *view, const struct sg_request *request,
                struct slurmguard_pending given)
{
    const struct sg_action *action = sg_find_unfinished(&view->progress.plan, given.unit);
    enum sg_action_kind kind = sg_kind_of(given.unit);
    struct slurmguard_pending *pending = sg_allocate(view->guard, sizeof(*pending));

    SG_EACH (known, &view->list)
        if (sg_equal((*known)->unit, given.unit))
            return;
    if (!pending)
        return;
    *pending = given;
    pending->action = sg_kind_words[kind];
    pending->task = kind == SG_TASK ? sg_task_label(view->guard, given.unit) : NULL;
    take_note(view, pending);
    if (action && !is_another_run(action, request->id) &&
        !was_closing_refused(view, action, pending))
        explain_action(view, action, pending);
    else if (!explain_runner(view, pending))
        explain_request(view, request, pending);
    pending->detail = sg_line(view->guard, pending->detail);
    SG_ADD(view->guard, &view->list, &pending);
}

/* A restart by hand that failed, or one whose fence stays, has no request and is not over. */
static void add_unrequested(struct view *view, const char *unit, sg_usec overdue_after)
{
    int64_t now = sg_wall_seconds(), since = view->progress.since;

    if (since == 0 || since > now)
        since = now;
    add(view, &(struct sg_request){.name = unit},
        (struct slurmguard_pending){.unit = unit,
                                    .since = since,
                                    .overdue = (sg_usec)(now - since) * SG_SEC >= overdue_after});
}

bool sg_gather_pending(struct slurmguard *guard, const struct sg_settings *settings,
                       struct slurmguard_status *status, struct sg_error *error)
{
    struct view view = {.guard = guard, .status = status};
    struct sg_requests requests;

    /* In this order, a task that begins meanwhile shows as one or the other, and not as nothing. */
    if (!sg_requests_list(guard, &requests, error))
        return false;
    sg_progress_load(guard, &view.progress, &view.damage);
    view.has_runner = sg_waiting_load(guard, &view.note) && !view.note.is_exiting;
    SG_EACH (request, &requests)
        add(&view, request,
            (struct slurmguard_pending){
                .unit = request->name,
                .if_stale = request->if_stale,
                .origin = *request->origin ? sg_line(guard, request->origin) : NULL,
                .since = sg_wall_time_of(request->first_at),
                .overdue = sg_is_overdue(request, settings->overdue_after),
            });
    SG_EACH (action, &view.progress.plan)
        if (sg_is_unfinished(action))
            add_unrequested(&view, action->name, settings->overdue_after);
    if (*view.damage.text || (view.progress.phase == SG_OPENING && view.progress.fence.may_exist))
        add_unrequested(&view,
                        view.progress.fence.is_for_maintenance && view.progress.plan.count
                            ? view.progress.plan.at[0].name
                        : *view.progress.slurmd ? view.progress.slurmd
                                                : "slurmd.service",
                        settings->overdue_after);
    status->pending = (const struct slurmguard_pending *const *)view.list.at;
    status->pending_count = view.list.count;
    return true;
}

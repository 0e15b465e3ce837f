/* What becomes of a request that has waited longer than overdue_after. */
#include "runner/overdue.h"

#include "report/announce.h"

/* `hold` and `cancel` lift a gap behind the runner's back, and the settings may have changed. */
static bool is_note_outdated(const struct sg_run *run)
{
    const char *note = run->overdue.note;

    if (sg_starts_with(note, RESERVED))
        return !run->progress.gap;
    return *note && run->settings.overdue_action !=
                        (sg_starts_with(note, NO_RELOAD) ? SG_OVERDUE_RELOAD : SG_OVERDUE_RESERVE);
}

static void warn(struct sg_run *run, const struct sg_request *request)
{
    char text[SG_TEXT_MAX];

    if (request->warned || !sg_request_mark_warned(run->guard, request->unit))
        return;
    SG_FORMAT(text, "the restart of " SG_UNIT_FORMAT " is overdue: %s%s%s",
              SG_UNIT_LABEL(request->unit), run->wait.detail, *run->overdue.note ? "; " : "",
              run->overdue.note);
    sg_announce(run->guard, SG_EVENT_OVERDUE, request->unit, text);
    sg_notify(run->guard, &run->settings, SG_EVENT_OVERDUE, request->unit, text);
}

static void warn_all(struct sg_run *run, bool about_to_pass)
{
    for (size_t i = 0; i < run->requests.count; i++) {
        const struct sg_request *request = &run->requests.at[i];

        if (!sg_is_overdue(request, run->settings.overdue_after))
            sg_wake_at(run, request->first_at + run->settings.overdue_after);
        else if (!about_to_pass || sg_now() - request->first_at > SG_HOUR)
            warn(run, request);
    }
}

/* Whether any request is overdue or, unless `unit` is NULL, that unit's. */
static bool has_overdue(const struct sg_run *run, const char *unit)
{
    for (size_t i = 0; i < run->requests.count; i++)
        if (sg_is_overdue(&run->requests.at[i], run->settings.overdue_after) &&
            (!unit || sg_equal(unit, run->requests.at[i].unit)))
            return true;
    return false;
}

enum sg_obstacle sg_handle_overdue(struct sg_run *run, const struct sg_plan *plan)
{
    const struct sg_wait wait = run->wait;
    enum sg_overdue_action action = run->settings.overdue_action;
    bool may_act =
        has_overdue(run, NULL) && wait.obstacle != SG_HOLD && wait.obstacle != SG_BAD_CONFIG;
    /* With overdue_after = 0 every request meets these, and nobody wants to hear of it. */
    bool about_to_pass =
        wait.obstacle == SG_UPGRADE || wait.obstacle == SG_STAGGER || wait.obstacle == SG_UNIT_BUSY;

    if (run->progress.units.count)
        return wait.obstacle;
    if (!may_act || action != SG_OVERDUE_RESERVE)
        sg_drop_gap(run);
    if (!may_act || is_note_outdated(run) ||
        (action == SG_OVERDUE_RELOAD && wait.obstacle == SG_WINDOW))
        forget_last_try(run);

    if (may_act && action == SG_OVERDUE_RESERVE) {
        sg_tend_gap(run, plan);
        about_to_pass |= sg_starts_with(run->overdue.note, NO_GAP YET) && sg_is_work(wait.obstacle);
    } else if (action == SG_OVERDUE_RELOAD && plan && sg_is_work(wait.obstacle) &&
               has_overdue(run, plan->slurmd)) {
        if (is_time_to_try(run, NO_RELOAD YET) &&
            (!sg_reload(run, plan) || run->progress.units.count))
            return SG_CLEAR;
        about_to_pass = sg_starts_with(run->overdue.note, NO_RELOAD YET);
        sg_wake_at(run, run->overdue.next_at);
    }
    run->wait = wait;
    warn_all(run, about_to_pass);
    return wait.obstacle;
}

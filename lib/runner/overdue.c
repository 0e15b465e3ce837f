#include "runner/overdue.h"

#include "runner/announce.h"
#include "runner/feature.h"

bool sg_calls_for_reload(const struct sg_run *run)
{
    const struct sg_settings *settings = run->settings;

    if (settings->overdue_action != SG_OVERDUE_RELOAD)
        return false;
    SG_EACH (entry, &run->queue)
        if (entry->wait.obstacle != SG_HOLD && entry->wait.obstacle != SG_BAD_CONFIG &&
            sg_is_overdue(&entry->request, settings->overdue_after))
            return true;
    return false;
}

void sg_review_overdue(struct sg_run *run)
{
    if (!sg_calls_for_reload(run))
        run->overdue = (struct sg_overdue){0};
}

bool sg_is_time_to_try(struct sg_run *run)
{
    struct sg_overdue *overdue = &run->overdue;

    if (sg_now() < overdue->next_at)
        return false;
    if (sg_delay_is_over(run, &overdue->delay))
        return true;
    overdue->next_at = overdue->delay.until;
    if (overdue->state == SG_UNTRIED) {
        overdue->state = SG_POSTPONED;
        sg_explain(&overdue->cause, "a random delay spreads out the overdue nodes");
    }
    return false;
}

void sg_try_later(struct sg_overdue *overdue, sg_usec first, sg_usec most)
{
    sg_usec pause = sg_back_off(first, most, overdue->tries++);

    overdue->next_at = sg_now() + pause - sg_random(pause / 2);
}

const char *sg_describe_overdue(struct sg_run *run)
{
    const struct sg_overdue *overdue = &run->overdue;
    struct sg_names remedies = {0};

    SG_EACH_FEATURE (feature, describe_remedy) {
        const char *remedy = (*feature)->describe_remedy(run);

        if (*remedy)
            SG_ADD(run->guard, &remedies, &remedy);
    }
    if (remedies.count || overdue->state == SG_UNTRIED)
        return sg_join(run->guard, &remedies, "; ");
    return sg_text(run->guard, "no reload%s: %s", overdue->state == SG_POSTPONED ? " yet" : "",
                   overdue->cause.text);
}

static void warn(struct sg_run *run, const struct sg_entry *entry)
{
    struct slurmguard *guard = run->guard;
    const char *name = entry->request.name, *done = sg_describe_overdue(run);

    if (entry->request.was_warned || !sg_request_mark_warned(guard, name))
        return;

    const char *text = sg_text(guard, "%s is overdue: %s%s%s", sg_subject(guard, entry->kind, name),
                               entry->wait.cause.text, *done ? "; " : "", done);

    sg_announce(guard, SG_EVENT_OVERDUE, name, text);
    sg_notify(guard, run->settings,
              &(struct sg_notice){.event = SG_EVENT_OVERDUE, .unit = name, .text = text});
}

/* With overdue_after = 0 every request meets these, and nobody wants to hear of it. */
static bool soon_passes(const struct sg_run *run, const struct sg_entry *entry)
{
    enum sg_obstacle obstacle = entry->wait.obstacle;

    return obstacle == SG_UPGRADE || obstacle == SG_STAGGER || obstacle == SG_UNIT_BUSY ||
           entry->own.obstacle == SG_DOWNLOAD ||
           (run->overdue.state == SG_POSTPONED && sg_is_work(obstacle));
}

void sg_warn_of_overdue(struct sg_run *run, struct sg_wait *wait)
{
    SG_EACH (entry, &run->queue) {
        const struct sg_request *request = &entry->request;

        if (!sg_is_overdue(request, run->settings->overdue_after))
            sg_wake_at(wait, request->first_at + run->settings->overdue_after);
        else if (!soon_passes(run, entry) || sg_now() - request->first_at > SG_HOUR)
            warn(run, entry);
    }
}

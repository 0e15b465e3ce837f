#include "runner/run.h"

#include "runner/actions.h"

struct sg_actions sg_take_news(struct sg_run *run, enum sg_phase phase, const struct sg_wait *wait)
{
    struct sg_actions *plan = &run->progress.plan, news = {0}, kept = {0};
    /* The notify program may be slow, so the node opens first if it is about to. */
    bool is_due = phase == SG_OPENING || (wait->obstacle && !sg_is_settling(&run->progress));

    SG_EACH (action, plan) {
        bool is_told_now = is_due && !sg_is_unfinished(action);

        if (is_told_now || action->is_news)
            SG_ADD(run->guard, &news, action);
        if (!is_told_now)
            SG_ADD(run->guard, &kept, action);
    }
    *plan = kept;
    return news;
}

static bool has_failed(const struct sg_action *action)
{
    return action->is_news || action->state == SG_GIVEN_UP;
}

static struct sg_notice notice_of(const struct sg_action *action)
{
    enum sg_event event = has_failed(action)         ? SG_EVENT_FAILED
                          : action->state == SG_DONE ? sg_type_of(action->kind)->event
                                                     : SG_EVENT_ENDED;

    return (struct sg_notice){event,           action->name,
                              action->detail,  sg_kind_words[action->kind],
                              action->changes, action->old_kernel};
}

static void note_staleness(struct slurmguard *guard, const struct sg_action *action)
{
    struct sg_unit_notes notes;

    sg_unit_notes_load(guard, action->name, &notes);
    notes.left_stale = action->stale_files && action->state == SG_DONE;
    if (action->state == SG_GIVEN_UP) {
        notes.stale_files = action->stale_files;
        notes.stale_process_started_at = action->process_started_at;
    }
    sg_unit_notes_save(guard, action->name, &notes);
}

static void tell_driver(struct sg_run *run, const struct sg_action *action)
{
    if (run->typed.name && run->typed.is_planned && sg_equal(action->name, run->typed.name))
        run->typed.state = action->state;
    if (action->state == SG_DONE) {
        /* What is left has waited for nothing yet. */
        run->put_off[action->kind] = (struct sg_put_off){0};
        run->last_obstacle = SG_CLEAR;
        run->cluster_size = 0;
    }
}

void sg_report_news(struct sg_run *run, const struct sg_actions *news)
{
    struct slurmguard *guard = run->guard;

    SG_EACH (action, news) {
        struct sg_notice notice = notice_of(action);

        if (action->is_news || (action->state != SG_NOT_MADE && action->state != SG_CANCELLED))
            sg_announce_notice(guard, &notice);
        if (action->process_started_at)
            note_staleness(guard, action);
        if (action->meets_until || (sg_is_maintenance(action->kind) &&
                                    (action->state == SG_DONE || action->state == SG_GIVEN_UP)))
            sg_ending_save(guard, action->name,
                           has_failed(action) ? SLURMGUARD_FAILED : SLURMGUARD_OK, action->detail);
        /* If this fails, waiting finds the request met, or says why it cannot end it. */
        if (action->meets_until)
            sg_request_end(guard, action->name, action->meets_until,
                           sg_type_of(action->kind)->meets_only_if_stale, NULL);
        tell_driver(run, action);
    }
    SG_EACH (action, news) {
        struct sg_notice notice = notice_of(action);

        if (action->is_news ? action->failures == 1 : notice.event != SG_EVENT_ENDED)
            sg_notify(guard, run->settings, &notice);
    }
}

/* Everything that `status` shows, gathered into one allocation's worth of structures. */
#include <stdlib.h>

#include "config/settings.h"
#include "host/unit.h"
#include "report/obstacle.h"
#include "state/requests.h"
#include "state/store.h"
#include "witness/witness.h"

struct step {
    struct slurmguard_step shown;
    char id[16];
};

/* The public structure comes first, and points into the rest. */
struct snapshot {
    struct slurmguard_status shown;
    struct sg_report verdict;
    char config_error[SG_TEXT_MAX];

    struct sg_steps seen;
    struct step *steps;
    const struct slurmguard_step **step_list;

    struct sg_requests requests;
    struct sg_waiting waiting;
    struct slurmguard_pending pending[SG_NAMES_MAX];
    const struct slurmguard_pending *pending_list[SG_NAMES_MAX];

    struct sg_hold hold;
    struct slurmguard_hold shown_hold;
    struct sg_history history;
    struct slurmguard_last_restart last_restart;
};

static const char *step_name(uint32_t id, char number[16])
{
    switch (id) {
    case 0xfffffffaU:
        return "interactive";
    case 0xfffffffbU:
        return "batch";
    case 0xfffffffcU:
        return "extern";
    default:
        sg_format(number, 16, "%u", id);
        return number;
    }
}

/* Slurm gives an extern step no job name, so it borrows the one from the job's step beside it. */
static const char *job_name(const struct sg_steps *seen, size_t index)
{
    const struct sg_record *record = &seen->at[index].record;

    for (size_t i = index > 0 ? index - 1 : 0; !*record->name && i <= index + 1 && i < seen->count;
         i++)
        if (seen->at[i].record.job_id == record->job_id)
            record = &seen->at[i].record;
    return record->name;
}

static bool gather_steps(struct slurmguard *guard, struct snapshot *all)
{
    sg_look(guard, 0, &all->verdict, &all->seen);
    all->shown.verdict = all->verdict.verdict;
    all->shown.reason = all->verdict.reason;
    all->steps = calloc(all->seen.count + 1, sizeof(*all->steps));
    all->step_list = calloc(all->seen.count + 1, sizeof(struct slurmguard_step *));
    if (!all->steps || !all->step_list)
        return sg_fail(&guard->message, "out of memory");
    for (size_t i = 0; i < all->seen.count; i++) {
        struct sg_record *record = &all->seen.at[i].record;

        sg_make_utf8(record->name);
        all->steps[i].shown = (struct slurmguard_step){
            .job_id = record->job_id,
            .step = step_name(record->step_id, all->steps[i].id),
            .uid = record->uid,
            .name = job_name(&all->seen, i),
            .started = record->started,
            .recorded = all->seen.at[i].recorded,
        };
        all->step_list[i] = &all->steps[i].shown;
    }
    all->shown.steps = all->step_list;
    all->shown.step_count = all->seen.count;
    return true;
}

static void wait_for(struct sg_waiting *waiting, enum sg_obstacle obstacle, const char *detail)
{
    SG_COPY(waiting->obstacle, sg_obstacles[obstacle].name);
    SG_COPY(waiting->detail, detail);
}

static bool waits_for(const struct sg_waiting *waiting, enum sg_obstacle obstacle)
{
    return sg_equal(waiting->obstacle, sg_obstacles[obstacle].name);
}

/* The runner's note is as old as its last pass, so what we can see for ourselves comes first. */
static void explain_wait(struct slurmguard *guard, struct snapshot *all, bool is_restarting)
{
    struct sg_waiting *waiting = &all->waiting;
    bool has_runner = waiting->pid != 0;
    char held[SG_TEXT_MAX];

    if (is_restarting) {
        if (!waits_for(waiting, SG_RESTART_FAILED))
            wait_for(waiting, SG_UNIT_BUSY, "the restart is under way");
    } else if (!has_runner && !sg_unit_is_active(guard, SG_PATH_UNIT)) {
        wait_for(waiting, SG_CLEAR,
                 "the runner, which cannot start as " SG_PATH_UNIT
                 " is off; run: slurmguard enable");
    } else if (waits_for(waiting, SG_FENCE_STAYS)) {
        /* The note stands: the runner attends to nothing else until the fence is gone. */
    } else if (all->shown.config_error) {
        wait_for(waiting, SG_BAD_CONFIG, all->config_error);
    } else if (all->shown.hold) {
        wait_for(waiting, SG_HOLD, sg_hold_describe(&all->hold, held));
    } else if (all->verdict.verdict != SLURMGUARD_IDLE && !waits_for(waiting, SG_WINDOW)) {
        wait_for(waiting, all->verdict.verdict == SLURMGUARD_BUSY ? SG_WORK : SG_DOUBT,
                 all->verdict.reason);
    } else if (!has_runner || waits_for(waiting, SG_WORK) || waits_for(waiting, SG_HOLD) ||
               waits_for(waiting, SG_BAD_CONFIG)) {
        wait_for(waiting, SG_CLEAR, "the runner's next look");
    }
    if (*waiting->overdue)
        SG_APPEND(waiting->detail, "; %s", waiting->overdue);
    sg_make_line(waiting->detail);
}

/* A restart by hand that failed, or one whose fence stays, has no request and is not over. */
static void add_unfinished(struct snapshot *all, const struct sg_progress *progress)
{
    struct sg_names unfinished = progress->units, requested = {0};
    struct sg_requests *requests = &all->requests;

    if (progress->fenced && waits_for(&all->waiting, SG_FENCE_STAYS))
        sg_names_add(&unfinished, progress->slurmd);
    for (size_t i = 0; i < requests->count; i++)
        sg_names_add(&requested, requests->at[i].unit);
    for (size_t i = 0; i < unfinished.count && requests->count < SG_NAMES_MAX; i++) {
        struct sg_request *request = &requests->at[requests->count];

        if (sg_names_has(&requested, unfinished.at[i]))
            continue;
        *request =
            (struct sg_request){.first_at = progress->began_at ? progress->began_at : sg_now()};
        SG_COPY(request->unit, unfinished.at[i]);
        requests->count++;
    }
}

static bool gather_pending(struct slurmguard *guard, struct snapshot *all)
{
    struct sg_settings settings;
    struct sg_progress progress;

    if (!sg_settings_load(guard, &settings, &guard->message)) {
        SG_COPY(all->config_error, guard->message.text);
        all->shown.config_error = all->config_error;
    }
    if (!sg_requests_list(guard, &all->requests, &guard->message))
        return false;
    sg_progress_load(guard, &progress);
    if (!sg_waiting_load(guard, &all->waiting))
        all->waiting = (struct sg_waiting){0};
    add_unfinished(all, &progress);
    if (all->requests.count)
        explain_wait(guard, all, progress.units.count > 0);
    for (size_t i = 0; i < all->requests.count; i++) {
        const struct sg_request *request = &all->requests.at[i];

        all->pending[i] = (struct slurmguard_pending){
            .unit = request->unit,
            .if_stale = request->if_stale,
            .since = sg_wall_time_of(request->first_at),
            .overdue = sg_is_overdue(request, settings.overdue_after),
            .waits_for = all->waiting.obstacle,
            .detail = all->waiting.detail,
        };
        all->pending_list[i] = &all->pending[i];
    }
    all->shown.pending = all->pending_list;
    all->shown.pending_count = all->requests.count;
    return true;
}

static void gather_past(struct slurmguard *guard, struct snapshot *all)
{
    struct sg_hold *hold = &all->hold;
    struct sg_history *history = &all->history;

    if (sg_hold_load(guard, hold)) {
        sg_make_line(hold->who);
        sg_make_line(hold->reason);
        all->shown_hold =
            (struct slurmguard_hold){hold->who, hold->reason, hold->since, hold->until};
        all->shown.hold = &all->shown_hold;
    }
    sg_history_load(guard, history);
    if (history->time) {
        sg_make_line(history->detail);
        all->last_restart = (struct slurmguard_last_restart){history->unit, history->result,
                                                             history->detail, history->time};
        all->shown.last_restart = &all->last_restart;
    }
}

struct slurmguard_status *slurmguard_status(struct slurmguard *guard)
{
    if (!sg_need_root(guard))
        return NULL;

    struct snapshot *all = calloc(1, sizeof(*all));

    if (!all) {
        sg_explain(&guard->message, "out of memory");
        return NULL;
    }
    gather_past(guard, all);
    if (!gather_steps(guard, all) || !gather_pending(guard, all)) {
        slurmguard_status_free(&all->shown);
        return NULL;
    }
    sg_explain(&guard->message, "%s", all->verdict.reason);
    return &all->shown;
}

void slurmguard_status_free(struct slurmguard_status *status)
{
    struct snapshot *all = (struct snapshot *)status;

    if (!all)
        return;
    free(all->seen.at);
    free(all->steps);
    free((void *)all->step_list);
    free(all);
}

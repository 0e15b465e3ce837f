/* The work, the requests and the past, for `status`, the metrics and the Comment. */
#include "report/report.h"

#include <stdlib.h>

#include "runner/feature.h"
#include "state/notes.h"
#include "state/store.h"
#include "witness/witness.h"

static const char *step_name(struct slurmguard *guard, uint32_t id)
{
    switch (id) {
    case 0xfffffffaU:
        return "interactive";
    case 0xfffffffbU:
        return "batch";
    case 0xfffffffcU:
        return "extern";
    default:
        return sg_text(guard, "%u", id);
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

static void gather_steps(struct slurmguard *guard, struct slurmguard_status *status)
{
    struct sg_report *verdict = sg_allocate(guard, sizeof(*verdict));
    struct sg_steps seen;

    if (!verdict)
        return;
    /* The requests wait for the work that is shown. */
    sg_look(guard, 0, verdict, &seen);
    guard->view.work = verdict;

    struct slurmguard_step *steps = sg_allocate(guard, seen.count * sizeof(*steps));
    struct SG_LIST_OF(const struct slurmguard_step *) list = {0};

    for (size_t i = 0; i < seen.count; i++)
        sg_make_utf8(seen.at[i].record.name);
    for (size_t i = 0; steps && i < seen.count; i++) {
        const struct sg_record *record = &seen.at[i].record;

        steps[i] = (struct slurmguard_step){
            .job_id = record->job_id,
            .step = step_name(guard, record->step_id),
            .uid = record->uid,
            .name = sg_copy(guard, job_name(&seen, i)),
            .started = record->started,
            .recorded = seen.at[i].recorded,
        };
        SG_ADD(guard, &list, &(const struct slurmguard_step *){&steps[i]});
    }
    free(seen.at);
    status->verdict = verdict->verdict;
    status->reason = verdict->reason;
    status->steps = list.at;
    status->step_count = list.count;
}

static void gather_past(struct slurmguard *guard, struct slurmguard_status *status)
{
    struct slurmguard_last_restart *last = sg_allocate(guard, sizeof(*last));

    struct sg_history history;

    sg_history_load(guard, &history);
    if (last && history.time) {
        *last = (struct slurmguard_last_restart){history.unit, history.result,
                                                 sg_line(guard, history.detail), history.time};
        status->last_restart = last;
    }
}

struct slurmguard_status *sg_gather_status(struct slurmguard *guard, struct sg_error *error)
{
    struct slurmguard_status *status = sg_allocate(guard, sizeof(*status));
    const struct sg_settings *settings = sg_settings(guard);
    struct sg_error fault;

    if (!sg_pool_is_whole(guard, error) || !status)
        return NULL;
    status->config_error = settings->mistake;
    if (!sg_folders_are_writable(guard, &fault))
        status->storage_error = sg_copy(guard, fault.text);
    gather_steps(guard, status);
    if (!sg_gather_pending(guard, settings, status, error))
        return NULL;
    /* Last, so that a request that is gone has left its trace. */
    gather_past(guard, status);
    SG_EACH_FEATURE (feature, add_to_status)
        (*feature)->add_to_status(guard, status);
    return status;
}

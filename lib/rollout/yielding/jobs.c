#include "rollout/yielding/jobs.h"

#include <inttypes.h>

#include "rollout/yielding/offer.h"
#include "runner/announce.h"
#include "slurm/controller.h"
#include "state/store.h"

/* Until a program has set up its handler, the signal would kill it. */
#define LONGEST_START_SECONDS 600
#define STARTS_IN_A_TIME_LIMIT 100

// clang-format off
static const struct sg_schema schema = SG_SCHEMA(1, sg_yield_notes,
    SG_MEMBER(sg_yield_notes, SG_NUMBER, closes_at),
    SG_MEMBER(sg_yield_notes, SG_BOOL, may_have_marker),
    SG_LIST_MEMBER(sg_yield_notes, jobs, &sg_number_schema),
    SG_MEMBER(sg_yield_notes, SG_NAMES, asked),
    SG_MEMBER(sg_yield_notes, SG_NUMBER, asked_at));
// clang-format on

struct sg_yield_notes sg_load_yield_notes(struct slurmguard *guard)
{
    struct sg_yield_notes notes;

    sg_load(guard, sg_run_path(guard, "yielding"), &schema, &notes);
    return notes;
}

bool sg_save_yield_notes(struct slurmguard *guard, const struct sg_yield_notes *notes,
                         struct sg_error *error)
{
    bool is_empty =
        !notes->closes_at && !notes->may_have_marker && !notes->jobs.count && !notes->asked.count;

    return sg_save(guard, sg_run_path(guard, "yielding"), &schema, is_empty ? NULL : notes, error);
}

bool sg_find_own_jobs(struct sg_run *run, struct sg_yield_notes *notes, bool with_all,
                      struct sg_job_list *jobs, struct sg_error *error)
{
    struct slurmguard *guard = run->guard;
    const struct sg_address *address = &run->progress.address;
    struct sg_jobs known = sg_add_jobs_with_steps(guard, notes->jobs);
    struct sg_node node;

    *jobs = (struct sg_job_list){0};
    with_all |= known.count > SG_FEW_JOBS;
    if (!with_all && known.count && sg_ask(guard, address, SG_ASK_JOBS, &known, jobs, error))
        return false;
    if (!with_all && !jobs->count) {
        if (!sg_ask_node(guard, address, &node, error))
            return false;
        with_all = node.allocated;
    }
    if (with_all && sg_ask(guard, address, SG_ASK_JOBS, &(struct sg_jobs){0}, jobs, error))
        return false;
    notes->jobs = (struct sg_jobs){0};
    SG_EACH (job, jobs)
        SG_ADD(guard, &notes->jobs, &job->id);
    return true;
}

/* A job that is requeued keeps its id. */
static const char *name_of_run(struct slurmguard *guard, const struct sg_job *job)
{
    return sg_text(guard, "%" PRIu64 "@%" PRId64, job->id, job->start);
}

bool sg_was_asked(struct slurmguard *guard, const struct sg_yield_notes *notes,
                  const struct sg_job *job)
{
    return sg_names_has(&notes->asked, name_of_run(guard, job));
}

const char *sg_why_not_to_ask(struct slurmguard *guard, const struct sg_job *job, int64_t filed_at)
{
    struct sg_offer offer = sg_offer_of(guard, job);

    if (*offer.error)
        return sg_text(guard, "cannot be asked to yield as its comment offers: %s", offer.error);
    if (!offer.signal)
        return "has not offered to yield";
    if (job->is_suspended)
        return "is suspended, and cannot yield";
    /* Another node may have asked it for the same update. */
    return job->was_requeued && job->start >= filed_at
               ? "has been requeued since the request, and is not asked to yield"
               : NULL;
}

int64_t sg_earliest_time_to_ask(const struct sg_job *job)
{
    int64_t share = (job->end - job->start) / STARTS_IN_A_TIME_LIMIT;

    return job->start + (job->end && share < LONGEST_START_SECONDS ? share : LONGEST_START_SECONDS);
}

bool sg_is_to_ask(struct sg_run *run, const struct sg_yield_notes *notes, const struct sg_job *job)
{
    return sg_equal(job->first_node, run->progress.address.node) &&
           !sg_was_asked(run->guard, notes, job);
}

static void send_signal(struct sg_run *run, const struct sg_job *job, const struct sg_entry *entry)
{
    struct slurmguard *guard = run->guard;
    struct sg_offer offer = sg_offer_of(guard, job);
    struct sg_signal signal = {job->label, (uint64_t)offer.signal, offer.is_for_batch};
    struct sg_notice notice = {
        .event = SG_EVENT_ASKED, .unit = entry->request.name, .action = sg_kind_words[entry->kind]};
    struct sg_error error;
    enum sg_answer answer =
        sg_ask(guard, &run->progress.address, SG_SIGNAL_JOB, &signal, NULL, &error);

    notice.text =
        sg_text(guard, "job %s on %s %s asked to yield with %s, for %s", job->label, job->hosts,
                answer == SG_ANSWER_DONE     ? "was"
                : answer == SG_ANSWER_FAILED ? "may have been"
                                             : "could not be",
                offer.text, sg_subject(guard, entry->kind, entry->request.name));
    if (answer != SG_ANSWER_DONE)
        notice.text = sg_text(guard, "%s; that is not repeated: %s", notice.text, error.text);
    if (answer != SG_ANSWER_DONE && answer != SG_ANSWER_FAILED)
        notice.event = SG_EVENT_TROUBLE;
    sg_announce_notice(guard, &notice);
}

bool sg_ask_to_yield(struct sg_run *run, struct sg_yield_notes *notes,
                     const struct sg_job_list *jobs, const struct sg_entry *entry,
                     struct sg_error *error)
{
    struct slurmguard *guard = run->guard;

    SG_EACH (job, jobs) {
        struct sg_yield_notes after = *notes;

        if (!sg_is_to_ask(run, notes, job))
            continue;
        after.asked_at = sg_wall_seconds();
        after.asked = (struct sg_names){0};
        SG_EACH (other, jobs)
            if (other == job || sg_was_asked(guard, notes, other))
                sg_names_add(guard, &after.asked, name_of_run(guard, other));
        /* First, since a second signal could kill the job while it saves its work. */
        if (!sg_save_yield_notes(guard, &after, error))
            return false;
        *notes = after;
        send_signal(run, job, entry);
    }
    return true;
}

#include "witness/witness.h"

#include <stdlib.h>

/* The cheapest first. */
static const struct {
    sg_witness *ask;
    bool sees_steps;
} witnesses[] = {
    {sg_witness_records, true},
    {sg_witness_sockets, true},
    {sg_witness_children, false},
};

void sg_weigh(struct sg_report *verdict, const struct sg_report *report)
{
    if (report->verdict == SLURMGUARD_IDLE)
        return;
    if (report->verdict == verdict->verdict)
        SG_APPEND(verdict->reason, "; %s", report->reason);
    else if (verdict->verdict != SLURMGUARD_BUSY)
        *verdict = *report;
}

void sg_look(struct slurmguard *guard, unsigned flags, struct sg_report *verdict,
             struct sg_steps *steps)
{
    struct sg_inquiry inquiry = {.guard = guard, .flags = flags};

    *verdict = (struct sg_report){.reason = "no step or script is running"};
    for (size_t i = 0; i < SG_COUNT(witnesses); i++) {
        struct sg_report report = {0};

        if (flags & SG_LOOK_BRIEFLY && verdict->verdict == SLURMGUARD_BUSY)
            break;
        if (flags & SG_LOOK_FOR_SCRIPTS && witnesses[i].sees_steps)
            continue;
        witnesses[i].ask(&inquiry, &report);
        sg_weigh(verdict, &report);
    }
    sg_make_line(verdict->reason);
    if (steps)
        *steps = inquiry.steps;
    else
        free(inquiry.steps.at);
}

enum slurmguard_verdict slurmguard_check(struct slurmguard *guard)
{
    struct sg_report verdict;

    if (!sg_begin_call(guard))
        return SLURMGUARD_UNKNOWN;
    sg_look(guard, SG_LOOK_BRIEFLY | SG_LOOK_PAST_ANCESTORS, &verdict, NULL);
    sg_end_call(guard, SLURMGUARD_OK, "%s", verdict.reason);
    return verdict.verdict;
}

const char *slurmguard_verdict_name(enum slurmguard_verdict verdict)
{
    return verdict == SLURMGUARD_IDLE ? "idle" : verdict == SLURMGUARD_BUSY ? "busy" : "unknown";
}

const struct sg_report *sg_work(struct slurmguard *guard)
{
    static const struct sg_report unseen = {.verdict = SLURMGUARD_UNKNOWN,
                                            .reason = "out of memory"};
    struct sg_report *report = guard->view.work ? NULL : sg_allocate(guard, sizeof(*report));

    if (report) {
        sg_look(guard, 0, report, NULL);
        guard->view.work = report;
    }
    return guard->view.work ? guard->view.work : &unseen;
}

struct sg_jobs sg_add_jobs_with_steps(struct slurmguard *guard, struct sg_jobs known)
{
    struct sg_jobs jobs = {0};
    struct sg_report verdict;
    struct sg_steps steps;

    SG_EACH (id, &known)
        SG_ADD(guard, &jobs, id);
    sg_look(guard, 0, &verdict, &steps);
    for (size_t i = 0; i < steps.count; i++) {
        uint64_t job = steps.at[i].record.job_id;
        bool is_new = i == 0 || job != steps.at[i - 1].record.job_id;

        SG_EACH (id, &known)
            is_new &= *id != job;
        if (is_new)
            SG_ADD(guard, &jobs, &job);
    }
    free(steps.at);
    return jobs;
}

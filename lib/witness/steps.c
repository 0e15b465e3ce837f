/* The list of steps that witnesses build, and the words of their reports. */
#include "witness/witness.h"

#include <stdlib.h>
#include <string.h>

#define JOBS_NAMED 3

void sg_report_doubt(struct sg_report *report, const char *what, int error)
{
    if (report->verdict == SLURMGUARD_BUSY)
        return;
    report->verdict = SLURMGUARD_UNKNOWN;
    SG_FORMAT(report->reason, "cannot read %s: %s", what, strerror(error));
}

bool sg_steps_add(struct sg_steps *steps, const struct sg_step *step)
{
    if (steps->count == steps->capacity) {
        size_t capacity = steps->capacity * 2 + 16;
        struct sg_step *grown = reallocarray(steps->at, capacity, sizeof(*grown));

        if (!grown)
            return false;
        steps->at = grown;
        steps->capacity = capacity;
    }
    steps->at[steps->count++] = *step;
    return true;
}

int sg_step_compare(const void *a, const void *b)
{
    const struct sg_record *left = &((const struct sg_step *)a)->record;
    const struct sg_record *right = &((const struct sg_step *)b)->record;
    /* Signed, so that batch and extern, which have the highest ids, come first. */
    int32_t left_step = (int32_t)left->step_id, right_step = (int32_t)right->step_id;

    if (left->job_id != right->job_id)
        return left->job_id < right->job_id ? -1 : 1;
    return (left_step > right_step) - (left_step < right_step);
}

void sg_steps_describe(struct sg_steps *steps, size_t first, struct sg_report *report)
{
    size_t count = steps->count - first, jobs = 0;
    char ids[64] = "";

    if (count == 0)
        return;

    struct sg_step *step = steps->at + first;

    qsort(step, count, sizeof(*step), sg_step_compare);
    for (size_t i = 0; i < count; i++)
        if ((i == 0 || step[i].record.job_id != step[i - 1].record.job_id) && ++jobs <= JOBS_NAMED)
            SG_APPEND(ids, "%s%u", i ? ", " : "", step[i].record.job_id);

    report->verdict = SLURMGUARD_BUSY;
    SG_FORMAT(report->reason, "%zu step%s of ", count, count == 1 ? "" : "s");
    if (jobs > JOBS_NAMED)
        SG_APPEND(report->reason, "%zu jobs", jobs);
    else
        SG_APPEND(report->reason, "job%s %s", jobs == 1 ? "" : "s", ids);
    SG_APPEND(report->reason, " %s running", count == 1 ? "is" : "are");
}

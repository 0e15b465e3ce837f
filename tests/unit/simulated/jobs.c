#include <stdlib.h>

#include "node.h"
#include "witness/witness.h"

bool has_job(unsigned phases)
{
    EACH (job, node.jobs)
        if (phases & PHASE(job->phase))
            return true;
    return false;
}

static enum job_phase next_phase(const struct job *job)
{
    bool can_launch = slurmd_service->state == SG_UNIT_RUNNING;

    switch (job->phase) {
    case NO_JOB:
        return takes_jobs() ? ALLOCATED : NO_JOB;
    case ALLOCATED:
        return can_launch && dice(3) ? STEPPING : COMPLETING;
    case STEPPING:
        return (const enum job_phase[]){ALLOCATED, SUSPENDED, COMPLETING}[dice(3)];
    case SUSPENDED:
        /* Never so briefly that it falls between two looks that follow each other. */
        return node.now > job->since + 2 * SG_MINUTE ? STEPPING : SUSPENDED;
    case COMPLETING:
        return can_launch && dice(2) ? IN_EPILOG : NO_JOB;
    default:
        return NO_JOB;
    }
}

void move_a_job(void)
{
    static const char *const phases[] = {"gone",      "allocated",  "running a step",
                                         "suspended", "completing", "in its epilog"};
    /* Mostly the same one, or the node would hardly ever be idle. */
    unsigned index = dice(8) ? 0 : dice(SG_COUNT(node.jobs));
    struct job *job = &node.jobs[index];

    for (unsigned moves = 1 + dice(3); moves > 0; moves--) {
        enum job_phase phase = next_phase(job);

        if (phase == job->phase)
            break;
        *job = (struct job){phase, node.now};
        trace("job %u is %s", index, phases[phase]);
        EACH (service, node.services) {
            service->is_owed_start &= !node.refuses;
            service->is_owed_fresh &= !node.refuses;
        }
    }
}

void end_jobs(void)
{
    trace("the jobs end");
    EACH (job, node.jobs)
        if (job->phase != SUSPENDED)
            job->phase = NO_JOB;
}

void begin_a_health_check(void)
{
    if (node.now < node.health_check_until || !slurmd_answers() || node.refuses)
        return;
    trace("slurmd runs the health check");
    node.health_check_from = node.now;
    node.health_check_until = node.now + (1 + dice(45)) * SG_SEC;
}

bool has_known_health_check(void)
{
    return node.now < node.health_check_until && predates_turn(node.health_check_from);
}

/* witness/witness.h, under the real verdict */

static void witness(struct sg_steps *steps, struct sg_report *report, unsigned phases,
                    const char *work)
{
    /* A simulated kill jumps out of here, and would leak the list. */
    free(steps->at);
    if (has_job(phases)) {
        report->verdict = SLURMGUARD_BUSY;
        SG_COPY(report->reason, work);
    }
    if (strikes(WITNESS_FAILS, EVERYTHING))
        *report = (struct sg_report){SLURMGUARD_UNKNOWN, 0, "a witness fails"};
    let_pass(100);
    steps->at = steps->count ? calloc(steps->count, sizeof(*steps->at)) : NULL;
}

void sg_witness_records(struct sg_inquiry *inquiry, struct sg_report *report)
{
    inquiry->steps.count = has_job(PHASE(STEPPING));
    witness(&inquiry->steps, report, PHASE(STEPPING), "a step is running");
}

void sg_witness_sockets(struct sg_inquiry *inquiry, struct sg_report *report)
{
    witness(&inquiry->steps, report, PHASE(SUSPENDED), "a step is suspended");
}

void sg_witness_children(struct sg_inquiry *inquiry, struct sg_report *report)
{
    if (node.now < node.health_check_until)
        *report = (struct sg_report){SLURMGUARD_BUSY, 0, "the health check is running"};
    witness(&inquiry->steps, report, PHASE(IN_EPILOG), "an epilog is running");
}

/* Jobs that offer to yield, and what must hold when one is signalled. */
#include "world.h"

#include <signal.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

/* A job that is signalled in this share of its time limit has no handler yet. */
#define START_SHARE 2000

static struct job *part_of(struct node *node, uint32_t id)
{
    EACH (job, node->jobs)
        if (job->phase != NO_JOB && job->id == id)
            return job;
    return NULL;
}

struct job *start_job_on(struct node *first, unsigned node_count, unsigned place, sg_usec limit,
                         const char *comment)
{
    struct job job;

    start_job(first, &job, limit, node_count);
    job.first = first;
    job.comment = comment;
    job.leaves_cores_free = true;
    for (struct node *node = first; node < first + node_count; node++) {
        node->jobs[place] = job;
        node->had_multi_node_job |= node_count > 1;
        node->was_ordered |= comment != NULL;
        set_phase(node, &node->jobs[place], STEPPING);
    }
    return &first->jobs[place];
}

void end_job_everywhere(struct job job)
{
    for (struct node *node = job.first; node < job.first + job.node_count; node++)
        if (part_of(node, job.id))
            set_phase(node, part_of(node, job.id), NO_JOB);
}

/* Until it has gone, the promises about work keep its nodes from being disturbed. */
static void save_and_requeue(void *argument)
{
    const struct job *job = argument;

    sleep_for(world.save_time);
    trace(job->first, "job %u has saved its work, and requeues", job->id);
    end_job_everywhere(*job);
}

static bool has_offered(const struct job *job)
{
    return job->comment && sg_equal(job->comment, OFFER);
}

static void check_node_is_ready(struct node *node)
{
    promise(!takes_job(node, SG_SEC), "asked a job whose node was open to new work");
    promise(node->own_hold.until < world.now || !node->own_hold.since,
            "asked a job whose node is held");
    EACH (job, node->jobs)
        promise(job->phase == NO_JOB || has_offered(job),
                "asked a job beside one that had not offered");
}

FAKE(int, slurm_kill_job2, const char *label, uint16_t signal, uint16_t flags, const char *sibling)
{
    before_effect("a signal");
    if (!travel(CONTROLLER_AWAY))
        return SLURM_ERROR;

    struct job *job = part_of(current->node, (uint32_t)strtoul(label, NULL, 10));

    if (!job)
        return fail_with(ESLURM_ALREADY_DONE);
    trace(current->node, "signals job %u", job->id);
    count_if(true, "job", ASKED_TO_YIELD);
    promise(has_offered(job), "signalled a job that had not offered");
    promise(signal == SIGUSR1 && flags == KILL_JOB_BATCH, "sent another signal than was offered");
    promise(!job->first || job->first == current->node, "asked a job from a second node");
    promise(!job->was_asked, "signalled a job twice");
    promise(world.now + SG_SEC >= job->started_at + (job->must_end - job->started_at) / START_SHARE,
            "killed a job that had no handler yet");
    job->was_asked = true;
    world.jobs_asked++;
    /* Among the events of a seed, anything may have happened since the last look. */
    for (unsigned i = 0; job->first && i < job->node_count; i++)
        check_node_is_ready(job->first + i);
    if (job->first && world.save_time)
        spawn(NULL, "the job's handler", 0, save_and_requeue,
              memcpy(allocate(sizeof(*job)), job, sizeof(*job)));
    after_effect("a signal");
    return travel(REPLIES_LOST) ? SLURM_SUCCESS : SLURM_ERROR;
}

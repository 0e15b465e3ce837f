/* Jobs one by one, and signals to them. */
#include <errno.h>
#include <stdlib.h>

#include "helper/operations.h"

static const char *find_first_node(struct call *call, const slurm_job_info_t *job)
{
    void *hosts = slurm_hostlist_create(job->nodes);
    char *first = slurm_hostlist_shift(hosts);
    const char *copy = sg_copy(call->memory, first ? first : "");

    free(first);
    slurm_hostlist_destroy(hosts);
    return copy;
}

bool holds_nodes(const slurm_job_info_t *job)
{
    uint32_t state = job->job_state & JOB_STATE_BASE;

    return job->nodes && (state == JOB_RUNNING || state == JOB_SUSPENDED);
}

struct sg_job describe_job(struct call *call, const slurm_job_info_t *job)
{
    bool is_suspended = (job->job_state & JOB_STATE_BASE) == JOB_SUSPENDED;

    return (struct sg_job){
        .id = JOB_ID(job),
        .label = job->array_job_id && job->array_task_id != NO_VAL
                     ? sg_text(call->memory, "%u_%u", job->array_job_id, job->array_task_id)
                     : sg_text(call->memory, "%u", JOB_ID(job)),
        .uid = job->user_id,
        .start = job->start_time,
        .end = is_suspended || job->time_limit == INFINITE ? 0 : job->end_time,
        .comment = sg_line(call->memory, job->comment ? job->comment : ""),
        .hosts = job->nodes,
        .first_node = find_first_node(call, job),
        .is_suspended = is_suspended,
        .was_requeued = job->restart_cnt > 0,
        .has_script = job->batch_flag,
        .is_heterogeneous = job->het_job_id,
        .is_from_scrontab = job->bitflags & CRON_JOB,
    };
}

/* With an `id` of 0, all. That of an array's last task brings the other tasks along. */
static enum sg_answer visit_loaded(struct call *call, const job_info_msg_t *loaded, uint32_t id,
                                   job_visitor *visit)
{
    enum sg_answer status = SG_ANSWER_DONE;

    for (uint32_t i = 0; !status && i < loaded->record_count; i++) {
        const slurm_job_info_t *job = &loaded->job_array[i];

        if ((!id || JOB_ID(job) == id) && holds_nodes(job) && has_host(job->nodes, call->node))
            status = visit(call, job);
    }
    return status;
}

enum sg_answer visit_jobs(struct call *call, job_visitor *visit)
{
    const struct sg_jobs *ids = call->question;
    job_info_msg_t *loaded = NULL;
    enum sg_answer status = SG_ANSWER_DONE;

    if (ids->count == 0)
        return slurm_load_jobs(0, &loaded, SHOW_ALL | SHOW_LOCAL) == SLURM_SUCCESS && loaded
                   ? visit_loaded(call, loaded, 0, visit)
                   : controller_failed(call, REFUSES_TO_ANSWER);
    for (size_t i = 0; !status && i < ids->count; i++) {
        uint32_t id = (uint32_t)ids->at[i];

        if (slurm_load_job(&loaded, JOB_KEY(id), SHOW_ALL | SHOW_LOCAL) == SLURM_SUCCESS)
            status = visit_loaded(call, loaded, id, visit);
        else if (errno != ESLURM_INVALID_JOB_ID)
            status = controller_failed(call, REFUSES_TO_ANSWER);
    }
    return status;
}

static enum sg_answer add_job(struct call *call, const slurm_job_info_t *job)
{
    struct sg_job_list *jobs = call->answer;
    struct sg_job shown = describe_job(call, job);

    SG_ADD(call->memory, jobs, &shown);
    return SG_ANSWER_DONE;
}

enum sg_answer list_jobs(struct call *call)
{
    return visit_jobs(call, add_job);
}

/* By its label, since the id of an array's last task stands for the whole array. */
enum sg_answer signal_job(struct call *call)
{
    const struct sg_signal *signal = call->question;
    uint16_t flags = signal->is_for_batch ? KILL_JOB_BATCH : KILL_STEPS_ONLY;

    return slurm_kill_job2(signal->job, (uint16_t)signal->number, flags, NULL) == SLURM_SUCCESS
               ? SG_ANSWER_DONE
               : controller_failed(call, "the controller did not send the signal");
}

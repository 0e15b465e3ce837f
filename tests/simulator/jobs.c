/* Jobs on a node, with the records, sockets and processes by which the witnesses see them. */
#include "world.h"

#include "record.h"

#define TABLE RUN_DIR "/" SG_TABLE_NAME

bool has_job(const struct node *node, unsigned phases)
{
    EACH (job, node->jobs)
        if (phases & PHASE(job->phase))
            return true;
    return false;
}

/* As the plugin does. */
static void record_step(struct node *node, const struct job *job)
{
    struct sg_record record;
    struct file *table = find_file(node, TABLE);
    size_t place = (size_t)(job - node->jobs);

    if (!table)
        table = put_file(node, TABLE, S_IFREG | 0600, "");
    memset(&record, 0, sizeof(record));
    record.magic = SG_RECORD_MAGIC;
    record.format = SG_RECORD_FORMAT;
    record.job_id = job->id;
    record.started = (int64_t)(world.now / SG_SEC);
    record.checksum = sg_record_checksum(&record);
    write_at(table, place * sizeof(record), &record, sizeof(record));
    table->writers[place] = job->pid;
}

static bool has_step(enum job_phase phase)
{
    return phase == STEPPING || phase == SUSPENDED;
}

void set_phase(struct node *node, struct job *job, enum job_phase phase)
{
    bool keeps_step = has_step(job->phase) && has_step(phase);
    char socket[64];

    job->phase = phase;
    job->since = node->job_moved_at = world.now;
    if (keeps_step)
        return;
    end_process(find_process(node, job->pid), 0);
    job->pid = has_step(phase) ? spawn(node, "slurmstepd", 1, NULL, NULL)->pid
               : phase == IN_EPILOG
                   ? spawn(node, "epilog", SLURMD_OF(node)->unit.pid, NULL, NULL)->pid
                   : 0;
    if (!world.lacks_plugin) {
        if (has_step(phase))
            record_step(node, job);
        return;
    }
    SG_FORMAT(socket, SPOOL_DIR "/%s_%u.0", node->name, job->id);
    remove_file(node, socket);
    if (has_step(phase))
        put_file(node, socket, S_IFSOCK, "")->writers[0] = job->pid;
}

void start_job(struct node *node, struct job *job, sg_usec limit, uint32_t node_count)
{
    static uint32_t ids;

    check_no_failed_soak(node);
    *job = (struct job){
        ALLOCATED, ++ids, node_count, world.now, world.now + limit, .started_at = world.now};
    node->had_multi_node_job |= node_count > 1;
}

static enum job_phase next_phase(struct node *node, const struct job *job, sg_usec limit)
{
    bool can_launch = SLURMD_OF(node)->unit.state == ACTIVE;

    switch (job->phase) {
    case NO_JOB:
        return takes_job(node, limit) ? ALLOCATED : NO_JOB;
    case ALLOCATED:
        return can_launch && dice(3) ? STEPPING : COMPLETING;
    case STEPPING:
        return (const enum job_phase[]){ALLOCATED, SUSPENDED, COMPLETING}[dice(3)];
    case SUSPENDED:
        /* Never so briefly that it falls between two looks that follow each other. */
        return world.now > job->since + 2 * SG_MINUTE ? STEPPING : SUSPENDED;
    case COMPLETING:
        return can_launch && dice(2) ? IN_EPILOG : NO_JOB;
    default:
        return NO_JOB;
    }
}

void move_a_job(struct node *node)
{
    static const char *const phases[] = {"gone",      "allocated",  "running a step",
                                         "suspended", "completing", "in its epilog"};
    /* Mostly the same one, or the node would hardly ever be idle. */
    struct job *job = &node->jobs[dice(8) ? 0 : dice(JOB_PLACES)];

    for (unsigned moves = 1 + dice(3); moves > 0; moves--) {
        sg_usec limit = (1 + dice(300)) * SG_SEC;
        enum job_phase phase = next_phase(node, job, limit);

        if (phase == job->phase)
            break;
        if (job->phase == NO_JOB) {
            start_job(node, job, limit, 1 + (dice(4) == 0));
            job->leaves_cores_free = job->id % 2;
            if (world.has_offers)
                job->comment = (const char *[]){OFFER, OFFER, OFFER "@60", NULL}[dice(4)];
            node->was_ordered |= world.has_offers;
        }
        set_phase(node, job, phase);
        trace(node, "job %u is %s", job->id, phases[phase]);
        EACH (service, node->services) {
            service->is_owed_start &= !world.refuses;
            service->is_owed_fresh &= !world.refuses;
        }
    }
}

void end_jobs(struct node *node)
{
    if (has_job(node, ANY_WORK))
        trace(node, "the jobs end");
    EACH (job, node->jobs)
        if (job->phase != SUSPENDED || world.calm_at)
            set_phase(node, job, NO_JOB);
}

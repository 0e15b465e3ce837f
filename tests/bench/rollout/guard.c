/*
 * slurmguard on each node, in tests/simulator. The scheduler's jobs are copied there, and a node's
 * upgrade and reboot are one task.
 */
#include "../../simulator/site.h"
#include "simulation.h"

FILE *__real_fopen(const char *path, const char *mode);

static struct copy {
    sg_usec due, slept_at;
} copies[NODES];

static sg_usec began_at, first_patched_at;
static bool has_long_soak;
static bool is_soaking; /* the first node is patched, and no other has begun */

static sg_usec time_of(int64_t seconds)
{
    return (sg_usec)seconds * SG_SEC;
}

struct period next_reserved(const struct scheduled_node *node, int64_t time)
{
    struct span span = {SG_FOREVER, SG_FOREVER};

    if (world.nodes)
        span = next_reservation(&world.nodes[node - nodes], time_of(time));
    return span.from == SG_FOREVER
               ? (struct period){NEVER, NEVER}
               : (struct period){(int64_t)(span.from / SG_SEC), (int64_t)(span.until / SG_SEC)};
}

uint64_t count_changes(void)
{
    return world.reservation_changes;
}

/*
 * To save time, a runner sleeps through its task. On a busy node it wakes only if that may move or
 * renew its gap, and at most every hour, or if the node becomes idle. During a long soak
 * the others look ever more rarely, so times are true only for soak = 0.
 */
static sg_usec oversleep(struct node *node, sg_usec due)
{
    const struct scheduled_node *scheduled = &nodes[node - world.nodes];
    struct copy *copy = &copies[node - world.nodes];
    struct span gap = next_reservation(node, world.now);

    if (copy->due != due)
        copy->slept_at = world.now;
    copy->due = due;
    if (node->maintenance[0].is_under_way)
        return sg_max(due, node->fenced_until - 5 * SG_MINUTE);
    if (!scheduled->patched_at && is_soaking && copy->slept_at > first_patched_at + 5 * SG_MINUTE)
        return sg_max(due, 2 * copy->slept_at - first_patched_at);
    if (!scheduled->busy_places || scheduled->patched_at)
        return due;
    /* Once, to hear that the trial has passed. */
    if (first_patched_at && copy->slept_at < first_patched_at + 5 * SG_MINUTE)
        return sg_max(due, first_patched_at + 5 * SG_MINUTE);
    sg_usec in_an_hour = sg_max(due, copy->slept_at + SG_HOUR);

    /* The first try waits for the node's round. */
    if (gap.from == SG_FOREVER)
        return world.now < began_at + SG_HOUR ? due : in_an_hour;
    bool may_move = gap.from >= time_of(latest_end(scheduled, true)) + SG_HOUR ||
                    (gap.from <= world.now && time_of(scheduled->changed_at) > copy->slept_at);
    sg_usec look_at = gap.from > world.now + SG_HOUR ? gap.from - SG_HOUR : gap.until - SG_HOUR / 2;

    return sg_max(due, may_move ? sg_min(look_at, in_an_hour) : look_at);
}

/* One job stands for all that the node has, since a runner goes only by the last of their ends. */
static void copy_jobs(const struct scheduled_node *scheduled)
{
    struct node *node = &world.nodes[scheduled - nodes];
    struct job *job = node->jobs;
    unsigned most_nodes = 0;

    if (!scheduled->busy_places) {
        set_phase(node, job, NO_JOB);
        return;
    }
    promise(!must_stay_closed(node), "a job has started during maintenance");
    if (scheduled->patched_at)
        return;
    for (unsigned i = 0; i < PLACES; i++)
        if (scheduled->jobs[i].ends && scheduled->jobs[i].nodes > most_nodes)
            most_nodes = scheduled->jobs[i].nodes;
    if (job->phase == NO_JOB) {
        start_job(node, job, 0, most_nodes);
        set_phase(node, job, STEPPING);
    }
    job->must_end = time_of(latest_end(scheduled, true));
    job->node_count = most_nodes;
    job->leaves_cores_free = !scheduled->has_big_job;
    note_change(node);
}

void run_guards(int64_t until)
{
    for (const struct scheduled_node *node = nodes; node < nodes + NODES; node++)
        if (node->changed_at == now)
            copy_jobs(node);
    sleep_for(time_of(until) - sg_min(world.now, time_of(until)));
    unsigned patched = 0, begun = 0;

    EACH_NODE(node)
    {
        nodes[node - world.nodes].patched_at =
            (int64_t)(node->maintenance[0].done_told_at / SG_SEC);
        patched += node->maintenance[0].done_told_at != 0;
        begun += node->maintenance[0].began_at != 0;
    }
    is_soaking = has_long_soak && patched == 1 && begun == 1;
    if (!patched || first_patched_at)
        return;
    first_patched_at = world.now;
    EACH_NODE(node)
    note_change(node);
}

static struct {
    void (*watch)(const char *method);
    const char *file;
} rollout;

static void roll_out(void *argument)
{
    world.now = time_of(now) - SETTLING_TIME;
    make_cluster(NODES);
    began_at = world.now;
    EACH_NODE(node)
    {
        copy_jobs(&nodes[node - world.nodes]);
        GIVE(node, request_task, .number = 1);
    }
    rollout.watch(rollout.file);
}

void start_guards(const char *file, unsigned seed, void (*watch)(const char *method))
{
    static struct tally tally;
    FILE *settings = __real_fopen(file, "re");

    if (!settings || !fread(world.config, 1, sizeof(world.config) - 1, settings))
        exit(2);
    fclose(settings);
    findings = (struct findings){.output = stdout, .tally = &tally, .tells_breach = true};
    seed_dice(seed);
    world.has_trials = strstr(world.config, "soak =");
    world.lacks_default_limit = jobs_lack_limits();
    has_long_soak = world.has_trials && !strstr(world.config, "soak = 0");
    world.task_length = time_of(WORK);
    world.oversleep = oversleep;
    world.hides_reservations = true;
    rollout.watch = watch;
    rollout.file = file;
    simulate(roll_out, NULL);
}

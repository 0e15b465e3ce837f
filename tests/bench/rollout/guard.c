/*
 * slurmguard on each node, in tests/simulator. The scheduler's jobs are copied there, and a node's
 * upgrade and reboot are one task.
 */
#include "../../simulator/site.h"
#include "simulation.h"

FILE *__real_fopen(const char *path, const char *mode);

static struct copy {
    int64_t ends[PLACES]; /* of the jobs that were copied */
    sg_usec due, slept_at;
} copies[NODES];

static sg_usec began_at;
static sg_usec soaking_since; /* while the first node is patched, and no other has begun; else 0 */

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
 * renew its gap, and at most every hour, or if the job that it watches ends. During a long soak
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
    if (!scheduled->patched_at && soaking_since && copy->slept_at > soaking_since + 5 * SG_MINUTE)
        return sg_max(due, 2 * copy->slept_at - soaking_since);
    if (!scheduled->busy_places || scheduled->patched_at)
        return due;
    sg_usec in_an_hour = sg_max(due, copy->slept_at + SG_HOUR);

    /* The first try waits for the node's round. */
    if (gap.from == SG_FOREVER)
        return world.now < began_at + SG_HOUR ? due : in_an_hour;
    bool may_move = gap.from >= time_of(latest_end(scheduled, true)) + SG_HOUR ||
                    (gap.from <= world.now && time_of(scheduled->changed_at) > copy->slept_at);
    sg_usec look_at = gap.from > world.now + SG_HOUR ? gap.from - SG_HOUR : gap.until - SG_HOUR / 2;

    return sg_max(due, may_move ? sg_min(look_at, in_an_hour) : look_at);
}

static void copy_jobs(const struct scheduled_node *scheduled)
{
    struct node *node = &world.nodes[scheduled - nodes];
    struct copy *copy = &copies[scheduled - nodes];

    for (unsigned i = 0; i < (scheduled->has_big_job ? 1 : PLACES); i++) {
        if (copy->ends[i] == scheduled->jobs[i].ends)
            continue;
        copy->ends[i] = scheduled->jobs[i].ends;
        set_phase(node, &node->jobs[i], NO_JOB);
        if (!copy->ends[i])
            continue;
        promise(!must_stay_closed(node), "a job has started during maintenance");
        start_job(node, &node->jobs[i], time_of(scheduled->jobs[i].must_end) - world.now,
                  scheduled->jobs[i].nodes);
        node->jobs[i].leaves_cores_free = !scheduled->has_big_job;
        set_phase(node, &node->jobs[i], STEPPING);
    }
    for (unsigned i = 1; i < PLACES && scheduled->has_big_job; i++) {
        copy->ends[i] = 0;
        set_phase(node, &node->jobs[i], NO_JOB);
    }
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
    soaking_since = patched != 1 || begun != 1 ? 0 : soaking_since ? soaking_since : world.now;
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
    world.task_length = time_of(WORK);
    world.oversleep = oversleep;
    world.hides_own_reservations = true;
    rollout.watch = watch;
    rollout.file = file;
    simulate(roll_out, NULL);
}

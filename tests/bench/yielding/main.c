/*
 * One order reaches a fleet that is full of week-long jobs, in simulated time. All have offered to
 * yield, and the nodes have no configuration. tests/simulator checks each signal and each action.
 *
 *     yielding NODES FEWEST MOST SHARING SEED
 *
 * A job has from FEWEST to MOST nodes, and SHARING jobs share them. It prints the hours until the
 * last node is patched, the same for "scontrol reboot ASAP", the jobs, those that were asked, the
 * most nodes that were closed at once, and the mean minutes from a node's last job to its opening.
 */
#include <inttypes.h>

#include "../../simulator/site.h"

#define WEEK (7 * SG_DAY)
#define SAVE_TIME (5 * SG_MINUTE)
/* With the reboot, a node's work takes 20 minutes. */
#define UPGRADE_TIME (19 * SG_MINUTE)
#define WORK_TIME (20 * SG_MINUTE)
#define HAS_MARKER "\"may_have_marker\":true"
#define PATIENCE (12 * SG_HOUR)

static unsigned node_count, fewest, most, sharing;
static unsigned job_count;
static sg_usec last_end;

static struct sleeper {
    sg_usec due, since;
    bool has_turn;
    unsigned share; /* of the pause, in thousandths */
} * sleepers;
static unsigned busy_count;
static sg_usec trial_ends_at; /* at the earliest; 0 until the trial has begun */

static const struct job *find_job(const struct node *node)
{
    EACH (job, node->jobs)
        if (job->phase != NO_JOB)
            return job;
    return NULL;
}

static void end_by_itself(void *argument)
{
    const struct job *job = argument;

    sleep_for(job->since - world.now);
    end_job_everywhere(*job);
}

/* It uses from 30% to all of its limit, and is at a random point of that. */
static void add_job(struct node *first, unsigned size, unsigned place)
{
    sg_usec runs = WEEK / 1000 * (300 + dice(701)), age = runs / 1000 * dice(1000);
    struct job *copy = allocate(sizeof(*copy));

    *copy = *start_job_on(first, size, place, WEEK - age, OFFER);
    for (struct node *node = first; node < first + size; node++) {
        node->jobs[place].started_at -= age;
        node->jobs[place].leaves_cores_free = sharing > 1;
    }
    copy->since = world.now + runs - age;
    last_end = sg_max(last_end, copy->since);
    spawn(NULL, "a job", 0, end_by_itself, copy);
    job_count++;
}

static void fill_cluster(void)
{
    for (unsigned first = 0, size; first < node_count; first += size) {
        size = (unsigned)sg_min(fewest + dice(most - fewest + 1), node_count - first);
        for (unsigned place = 0; place < sharing; place++)
            add_job(&world.nodes[first], size, place);
    }
}

static void give_order(struct node *node, struct order *order)
{
    expect(slurmguard_request_nodes(current->guard, SLURMGUARD_ALL_NODES, NULL,
                                    SLURMGUARD_PACKAGES | SLURMGUARD_REBOOT, NULL, "6h",
                                    "30min") == SLURMGUARD_OK);
}

/*
 * To save time, a runner sleeps through its upgrade. Busy nodes sleep through the trial, and then
 * look for their turn so rarely that there are two looks a second. That can only delay them.
 */
static sg_usec oversleep(struct node *node, sg_usec due)
{
    struct sleeper *sleeper = &sleepers[node - world.nodes];
    const struct job *job = find_job(node);

    if (sleeper->due != due)
        *sleeper = (struct sleeper){due, world.now, sleeper->has_turn, 500 + dice(1000)};
    if (node->maintenance[PACKAGES].is_under_way)
        return sg_max(due, node->fenced_until - 5 * SG_MINUTE);
    if (!job || due < sleeper->since + 20 * SG_SEC || sleepers[job->first - world.nodes].has_turn)
        return due;

    sg_usec pause = busy_count * SG_MSEC * sleeper->share / 2;

    return sg_max(due, sg_max(sleeper->since, trial_ends_at) + pause);
}

/* It is noted at the first node of the job, and wakes the others. */
static void note_turn_of(struct node *node)
{
    const struct file *notes = find_file(node, RUN_DIR "/yielding");
    const struct job *job = find_job(node);

    if (!job || sleepers[job->first - world.nodes].has_turn || !notes ||
        !memmem(notes->bytes, notes->size, HAS_MARKER, strlen(HAS_MARKER)))
        return;
    sleepers[job->first - world.nodes].has_turn = true;
    for (unsigned i = 0; i < job->node_count; i++)
        note_change(job->first + i);
}

static void watch(void)
{
    sg_usec began_at = world.now, idle = 0;
    unsigned patched = 0, most_closed = 0;

    for (; patched < node_count; sleep_for(10 * SG_SEC)) {
        unsigned closed = 0;

        promise(world.now < began_at + PATIENCE, "left nodes unpatched for 12 hours");
        patched = busy_count = 0;
        EACH_NODE(node)
        {
            bool is_patched = node->installed == world.offered && node->boots && !is_fenced(node);

            if (!trial_ends_at && node->maintenance[PACKAGES].began_at)
                trial_ends_at = world.now + UPGRADE_TIME + world.soak;
            note_turn_of(node);
            busy_count += has_job(node, ANY_WORK);
            patched += is_patched;
            closed += is_fenced(node);
            idle += is_patched || has_job(node, ANY_WORK) ? 0 : 10 * SG_SEC;
        }
        most_closed = (unsigned)sg_max(most_closed, closed);
    }
    fprintf(findings.output, "%.2f %.1f %u %" PRIu64 " %u %.1f\n",
            (double)(world.now - began_at) / SG_HOUR,
            (double)(last_end + WORK_TIME - began_at) / SG_HOUR, job_count, world.jobs_asked,
            most_closed, (double)idle / node_count / SG_MINUTE);
}

static void roll_out(void *argument)
{
    make_cluster(node_count);
    sleepers = allocate(node_count * sizeof(*sleepers));
    fill_cluster();
    start_timers(false);
    world.offered++;
    EACH_NODE(node)
    node->maintenance[REBOOT].is_asked = true;
    GIVE_AND_WAIT(world.nodes, give_order, 0);
    watch();
}

int main(int argc, char **argv)
{
    static struct tally tally;
    unsigned seed = 0, *numbers[] = {&node_count, &fewest, &most, &sharing, &seed};

    for (int i = 1; i < argc && argc == 1 + SG_COUNT(numbers); i++)
        *numbers[i - 1] = (unsigned)strtoul(argv[i], NULL, 10);
    if (!node_count || !fewest || most < fewest || !sharing || sharing > JOB_PLACES) {
        fputs("usage: yielding NODES FEWEST MOST SHARING SEED\n", stderr);
        return 2;
    }
    findings = (struct findings){.output = stdout, .tally = &tally, .tells_breach = true};
    seed_dice(seed);
    /* These stand for the package and the units that a real node guards by default. */
    SG_COPY(world.config, "[restart]\nunits = munge alpha\n[maintenance]\npackages = driver\n");
    world.start_burst = 5;
    world.start_interval = 10 * SG_SEC;
    world.has_packages = world.has_trials = true;
    world.soak = 30 * SG_MINUTE;
    world.maintenance_slots = (unsigned)sg_max(node_count / 10, 1);
    world.task_length = UPGRADE_TIME;
    world.save_time = SAVE_TIME;
    world.oversleep = oversleep;
    simulate(roll_out, NULL);
}

/*
 * A fleet that is never idle and goes overdue in one moment, in simulated time. The product's own
 * code decides about each gap, from sg_handle_overdue() down to the calls of libslurm.
 *
 *     nodes SEED partitions|shared nearest|first-come once|weekly
 *
 * Prints the hours for which the nodes were overdue (the median, the longest among the nodes for
 * short jobs, and the longest of all), the idle node-hours, and the controller's requests and
 * writes for each node that was patched.
 */
#include <stdio.h>
#include <stdlib.h>

#include "host/controller.h"
#include "runner/overdue.h"
#include "runner/plan.h"
#include "simulation.h"
#include "witness/witness.h"

#define HOUR INT64_C(3600)
#define DAY (24 * HOUR)
#define WEEK (7 * DAY)
#define TICK 20
#define BEGINNING INT64_C(1800000000)
#define WARM_UP (6 * WEEK)
#define WEEKLY_UPDATES 12
#define PLACES 4         /* for jobs, on each node */
#define BACKFILL_TRIES 8 /* so many pending jobs are tried for a free place */

static const int64_t limits[] = {HOUR,    2 * HOUR, 4 * HOUR, 12 * HOUR, DAY,
                                 2 * DAY, WEEK,     2 * WEEK, 3 * WEEK};
#define SHORT_LIMITS 3

struct node {
    char name[8];
    unsigned first_limit, limit_count;
    struct {
        int64_t ends, must_end; /* 0: the place is free */
    } jobs[PLACES];
    int64_t overdue_since; /* 0: it is patched */
    int64_t wakes_at, looks_for_jobs_at;
    struct sg_request request;
    struct sg_run run;
};

int64_t now = BEGINNING - WARM_UP;
static struct node nodes[NODES], *node;
static struct slurmguard simulated;
static int64_t waits[NODES * WEEKLY_UPDATES], longest_of_short, idle_seconds;
static size_t patched, pending;

// NOLINTBEGIN(misc-unused-parameters)
#pragma GCC diagnostic ignored "-Wunused-parameter"

STAND_IN(sg_now);
sg_usec __wrap_sg_now(void)
{
    return (sg_usec)now * SG_SEC;
}

STAND_IN(sg_wall_seconds);
int64_t __wrap_sg_wall_seconds(void)
{
    return now;
}

STAND_IN(sg_random);
uint64_t __wrap_sg_random(uint64_t below)
{
    return (uint64_t)(drand48() * (double)below);
}

STAND_IN(sg_look);
void __wrap_sg_look(struct slurmguard *guard, unsigned flags, struct sg_report *verdict,
                    struct sg_steps *steps)
{
    *steps = (struct sg_steps){.at = calloc(PLACES, sizeof(*steps->at))};
    for (uint32_t i = 0; i < PLACES; i++)
        if (node->jobs[i].ends)
            steps->at[steps->count++].record.job_id = i;
}

STAND_IN(sg_ask_jobs_end);
enum sg_answer __wrap_sg_ask_jobs_end(struct slurmguard *guard, const struct sg_address *address,
                                      const struct sg_jobs *jobs, int64_t *end,
                                      struct sg_error *error)
{
    *end = 0;
    requests += jobs->count;
    SG_EACH (job, jobs)
        if (node->jobs[*job].must_end > *end)
            *end = node->jobs[*job].must_end;
    return SG_ANSWER_DONE;
}

STAND_IN(sg_count_nodes);
bool __wrap_sg_count_nodes(struct slurmguard *guard, const struct sg_address *address,
                           uint64_t *count, struct sg_error *error)
{
    requests++;
    *count = NODES;
    return true;
}

/* Preflight passes, and asks the controller about the node. */
STAND_IN(sg_start_draft);
bool __wrap_sg_start_draft(struct sg_run *run, const char *unit, struct sg_draft *draft,
                           struct sg_wait *wait)
{
    requests++;
    draft->slurmd_unit = "slurmd.service";
    draft->slurmd.address = SG_NO_ADDRESS;
    draft->slurmd.address.node = node->name;
    return true;
}

STAND_IN(sg_draft_plan);
bool __wrap_sg_draft_plan(struct sg_run *run, enum sg_action_kind kind,
                          const struct sg_names *wanted, struct sg_draft *draft,
                          struct sg_wait *wait)
{
    return __wrap_sg_start_draft(run, "", draft, wait);
}

STAND_IN(sg_progress_store);
bool __wrap_sg_progress_store(struct slurmguard *guard, const struct sg_progress *progress,
                              struct sg_error *error)
{
    return true;
}

STAND_IN(sg_announce);
void __wrap_sg_announce(struct slurmguard *guard, enum sg_event event, const char *unit,
                        const char *text)
{
}

// NOLINTEND(misc-unused-parameters)

/* A job uses from 30% to all of its limit, and starts only if the limit ends before the gap. */
static void start_job(unsigned place)
{
    int64_t gap = gap_start(node->name);

    for (int i = 0; i < BACKFILL_TRIES && !node->jobs[place].ends; i++) {
        int64_t limit = limits[node->first_limit + __wrap_sg_random(node->limit_count)];

        if (gap && now + limit > gap)
            continue;
        node->jobs[place].must_end = now + limit;
        node->jobs[place].ends = now + (int64_t)((0.3 + 0.7 * drand48()) * (double)limit);
    }
}

/* False if the node is idle. */
static bool run_jobs(void)
{
    bool is_busy = false, looks = now >= node->looks_for_jobs_at;

    if (looks)
        node->looks_for_jobs_at = now + HOUR;
    for (unsigned i = 0; i < PLACES; i++) {
        bool has_ended = node->jobs[i].ends && node->jobs[i].ends <= now;

        if (has_ended)
            node->jobs[i].ends = node->jobs[i].must_end = 0;
        if (has_ended || (looks && !node->jobs[i].ends))
            start_job(i);
        idle_seconds += node->jobs[i].ends ? 0 : TICK;
        is_busy |= node->jobs[i].ends != 0;
    }
    return is_busy;
}

/* A node that has been overdue for years gives its lease to nobody, like one of release 1.0. */
static void go_overdue(bool is_first_come)
{
    int64_t since = is_first_come ? now - 1000 * DAY : now;

    pending++;
    node->overdue_since = node->wakes_at = now;
    node->request = (struct sg_request){
        .name = "slurmd.service", .warned = true, .first_at = (sg_usec)since * SG_SEC};
    node->run = (struct sg_run){
        .guard = &simulated,
        .requests = {1, &node->request},
        .settings = {.stagger = SG_MINUTE, .overdue_action = SG_OVERDUE_RESERVE},
    };
}

static void wait_for_jobs(void)
{
    struct sg_wait wait = {.obstacle = SG_WORK};

    sg_handle_overdue(&node->run, &(struct sg_names){1, &node->request.name}, &wait);
    sg_pool_rewind(&simulated.pool, (struct sg_pool){0});
    node->wakes_at = (int64_t)(wait.until / SG_SEC);
    if (count_gaps() > NODES / 10)
        abort();
}

static void patch(void)
{
    int64_t waited = now - node->overdue_since;

    if (node->run.progress.gap)
        sg_lift(&simulated, &node->run.progress.address, true, &(uint64_t){0}, NULL);
    if (node->first_limit + node->limit_count <= SHORT_LIMITS && waited > longest_of_short)
        longest_of_short = waited;
    waits[patched++] = waited;
    pending--;
    node->overdue_since = node->looks_for_jobs_at = 0;
}

/* With partitions, half of the nodes run jobs of hours, 30% of days and 20% of weeks. */
static void define_nodes(bool has_partitions)
{
    for (unsigned i = 0; i < NODES; i++) {
        SG_FORMAT(nodes[i].name, "n%u", i);
        nodes[i].first_limit = !has_partitions || i % 10 < 5 ? 0 : i % 10 < 8 ? 3 : 6;
        nodes[i].limit_count = has_partitions ? 3 : SG_COUNT(limits);
    }
}

static int by_size(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;

    bool is_first_come = sg_equal(argv[3], "first-come");
    int64_t last_update = BEGINNING + (sg_equal(argv[4], "weekly") ? WEEKLY_UPDATES - 1 : 0) * WEEK;

    srand48(strtol(argv[1], NULL, 10));
    define_nodes(sg_equal(argv[2], "partitions"));
    for (; now <= last_update || pending; now += TICK) {
        bool is_update = now >= BEGINNING && now <= last_update && (now - BEGINNING) % WEEK == 0;

        for (node = nodes; node < nodes + NODES; node++) {
            bool is_busy = run_jobs();

            if (is_update && !node->overdue_since)
                go_overdue(is_first_come);
            if (node->overdue_since && !is_busy)
                patch();
            else if (node->overdue_since && now >= node->wakes_at)
                wait_for_jobs();
        }
    }
    qsort(waits, patched, sizeof(*waits), by_size);
    printf("%.1f %.1f %.1f %.1f %.0f %.1f\n", (double)waits[patched >> 1] / HOUR,
           (double)longest_of_short / HOUR, (double)waits[patched - 1] / HOUR,
           (double)idle_seconds / PLACES / HOUR / (double)patched,
           (double)requests / (double)patched, (double)writes / (double)patched);
    return 0;
}

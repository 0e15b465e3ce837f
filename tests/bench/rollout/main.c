/*
 * An update reaches a busy fleet, in simulated time.
 *
 *     rollout QUEUE BACKLOG SEED METHOD...
 *
 * A method is "nothing", "asap", "reservation" or the path of a slurmguard.conf. Each meets the
 * same running jobs and the same queue, and prints a line: its name, the hours until the last node
 * was patched, the least hours possible, the idle core-hours, the longest time in minutes for
 * which no job ran at all, the changes of reservations, and the nodes that were patched.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "simulation.h"

#define TICK MINUTE
#define WARM_UP (4 * WEEK)
/* Idle cores are counted for so many times the longest time limit. */
#define WATCHED_LIMITS 1.5

int64_t now = 1800000000;
struct scheduled_node nodes[NODES];
/* The simulator gives stdout to the helper. */
static FILE *output;

static int64_t latest_end_of_all(bool by_limits)
{
    int64_t latest = now;

    for (const struct scheduled_node *node = nodes; node < nodes + NODES; node++)
        if (latest_end(node, by_limits) > latest)
            latest = latest_end(node, by_limits);
    return latest;
}

/* scontrol reboot ASAP: all nodes drain at once, and each reboots as soon as it is idle. */
static void step_asap(struct scheduled_node *node)
{
    if (node->patched_at)
        return;
    node->closed = (struct period){0, latest_end(node, true) + WORK};
    if (!node->busy_places)
        node->patched_at = node->closed.until;
}

/* One reservation of all nodes, at the first time that the controller grants. */
static void reserve_cluster(void)
{
    int64_t start = latest_end_of_all(true);

    for (struct scheduled_node *node = nodes; node < nodes + NODES; node++) {
        node->closed = (struct period){start, start + WORK};
        node->patched_at = node->closed.until;
    }
}

static void watch(const char *method)
{
    bool has_guards = *method == '/', is_asap = sg_equal(method, "asap");
    int64_t began = now, least = latest_end_of_all(false) + WORK, last = now;
    int64_t until = now + (int64_t)(WATCHED_LIMITS * (double)longest_time_limit());
    int64_t idle = 0, standstill = 0, longest_standstill = 0;
    unsigned patched = 0;

    if (sg_equal(method, "reservation"))
        reserve_cluster();
    else if (!has_guards && !is_asap && !sg_equal(method, "nothing"))
        exit(2);
    for (; now < until; now += TICK) {
        int64_t busy = 0;

        end_due_jobs();

        /* A guard sees the end of a job only after the scheduler has. */
        for (struct scheduled_node *node = nodes; node < nodes + NODES && is_asap; node++)
            step_asap(node);
        start_jobs();
        if (has_guards)
            run_guards(now + TICK);
        for (const struct scheduled_node *node = nodes; node < nodes + NODES; node++)
            busy += node->busy_places;
        idle += ((int64_t)NODES * PLACES - busy) * CORES * TICK;
        standstill = busy ? 0 : standstill + TICK;
        longest_standstill = standstill > longest_standstill ? standstill : longest_standstill;
    }
    for (const struct scheduled_node *node = nodes; node < nodes + NODES; node++) {
        patched += node->patched_at != 0;
        last = node->patched_at > last ? node->patched_at : last;
    }
    fprintf(output, "%s %.1f %.1f %" PRId64 " %" PRId64 " %" PRIu64 " %u\n", method,
            (double)(last - began) / HOUR, (double)(least - began) / HOUR, idle / HOUR,
            longest_standstill / MINUTE, count_changes(), patched);
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;

    unsigned seed = (unsigned)strtoul(argv[3], NULL, 10);

    if (!fill_queue(argv[1], (unsigned)strtoul(argv[2], NULL, 10), seed))
        return 2;
    output = stdout;

    for (int64_t until = now + WARM_UP; now < until; now += 5 * TICK) {
        end_due_jobs();
        start_jobs();
    }
    for (char **method = argv + 4; *method; method++) {
        int status;

        if (fork() == 0) {
            if (**method == '/')
                start_guards(*method, seed, watch);
            watch(*method);
            return 0;
        }
        if (wait(&status) < 0 || status != 0)
            return 1;
    }
    return 0;
}

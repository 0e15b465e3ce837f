/*
 * The queue and the scheduler. Jobs come in an order that the seed fixes, and a new one joins the
 * queue whenever one starts, so jobs that cannot start crowd out those that can.
 *
 * A small job takes one place, and a big one whole nodes. As in Slurm, a job starts only if its
 * time limit reaches into no reservation. Big jobs go first. The first that must wait is planned,
 * and no other job may delay it.
 */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "simulation.h"

#define QUEUE_MAX 16384
#define PLAN_EVERY (10 * MINUTE)

static const int64_t limits[] = {HOUR,    2 * HOUR, 4 * HOUR, 12 * HOUR, DAY,
                                 2 * DAY, WEEK,     2 * WEEK, 3 * WEEK};
#define BIG SG_COUNT(limits)

/* The jobs of each small limit bring the same core-hours, unless they are equal in number. */
static const struct queue {
    const char *name;
    double big_share; /* of the core-hours */
    unsigned fewest_nodes, most_nodes;
    bool are_equal_in_number, lack_limits;
    unsigned small_nodes; /* on each of which a small job takes a place */
} queues[] =
    {
        {"mixed", .small_nodes = 1},
        {"long", .are_equal_in_number = true, .small_nodes = 1},
        {"pairs", .small_nodes = 2},
        {"endless", .lack_limits = true, .small_nodes = 1},
        {"big", 1, 64, 512, .small_nodes = 1},
        {"both", 0.5, 64, 512, .small_nodes = 1},
        {"whole", 1, NODES, NODES, .small_nodes = 1},
},
  *queue;

struct job {
    uint64_t number;
    int64_t limit, runs;
    unsigned nodes;
};

/* One for each small limit, and one for the big jobs. */
static struct line {
    struct job at[QUEUE_MAX];
    unsigned first, count;
    double weight;
} lines[BIG + 1];

static unsigned short dice[3];
static int64_t plan_at;

static struct job *job_in(struct line *line, unsigned place)
{
    return &line->at[(line->first + place) % QUEUE_MAX];
}

/* It uses from 30% to all of its limit. */
static void submit(void)
{
    static uint64_t number;
    double sum = 0;
    size_t kind = 0;

    for (size_t i = 0; i <= BIG; i++)
        sum += lines[i].weight;
    for (sum *= erand48(dice); kind < BIG && sum >= lines[kind].weight; kind++)
        sum -= lines[kind].weight;

    struct job job = {number++, kind == BIG ? WEEK : limits[kind], 0, queue->fewest_nodes};

    job.runs = (int64_t)((0.3 + 0.7 * erand48(dice)) * (double)job.limit);
    job.nodes += (unsigned)(erand48(dice) * (queue->most_nodes - queue->fewest_nodes + 1));
    if (kind < BIG)
        job.nodes = queue->small_nodes;
    if (queue->lack_limits)
        job.limit = YEAR;
    *job_in(&lines[kind], lines[kind].count++) = job;
}

static void take_from_queue(struct line *line, unsigned place)
{
    for (; place > 0; place--)
        *job_in(line, place) = *job_in(line, place - 1);
    line->first++;
    line->count--;
    submit();
}

bool fill_queue(const char *name, unsigned backlog, unsigned seed)
{
    for (size_t i = 0; i < SG_COUNT(queues); i++)
        if (sg_equal(queues[i].name, name))
            queue = &queues[i];
    if (!queue || backlog >= QUEUE_MAX)
        return false;

    size_t small_limits = BIG;

    for (size_t i = 0; i < small_limits; i++)
        lines[i].weight = (1 - queue->big_share) / (double)small_limits /
                          (double)(queue->are_equal_in_number ? 1 : limits[i]);
    if (queue->big_share > 0)
        lines[BIG].weight = queue->big_share / (double)WEEK / PLACES /
                            ((queue->fewest_nodes + queue->most_nodes) / 2.0);
    memcpy(dice, (unsigned short[]){0x330e, (unsigned short)seed, 0}, sizeof(dice));
    while (backlog--)
        submit();
    return true;
}

int64_t longest_time_limit(void)
{
    return queue->big_share < 1 ? limits[BIG - 1] : WEEK;
}

bool jobs_lack_limits(void)
{
    return queue->lack_limits;
}

int64_t latest_end(const struct scheduled_node *node, bool by_limits)
{
    int64_t latest = now;

    for (unsigned i = 0; i < PLACES; i++) {
        int64_t end = by_limits ? node->jobs[i].must_end : node->jobs[i].ends;

        latest = end > latest ? end : latest;
    }
    return latest;
}

void end_due_jobs(void)
{
    for (struct scheduled_node *node = nodes; node < nodes + NODES; node++) {
        for (unsigned i = 0; i < PLACES; i++) {
            if (node->jobs[i].ends && node->jobs[i].ends <= now) {
                node->jobs[i].ends = node->jobs[i].must_end = 0;
                node->busy_places--;
                node->has_big_job = false;
                node->changed_at = now;
            }
        }
    }
}

static struct period next_closure(const struct scheduled_node *node, int64_t time)
{
    struct period reserved = next_reserved(node, time);

    return node->closed.until > time && node->closed.from < reserved.from ? node->closed : reserved;
}

/* The longest time limit with which a job could start now. */
static int64_t room_on(const struct scheduled_node *node, bool minds_plan)
{
    int64_t until = next_closure(node, now).from;

    return (minds_plan && node->planned_at && node->planned_at < until ? node->planned_at : until) -
           now;
}

static void take_place(struct scheduled_node *node, const struct job *job)
{
    unsigned place = 0;

    while (node->jobs[place].ends)
        place++;
    node->jobs[place].ends = now + job->runs;
    node->jobs[place].must_end = now + job->limit;
    node->jobs[place].nodes = job->nodes;
    node->busy_places++;
    node->changed_at = now;
}

static unsigned find_free_nodes(bool minds_plan, struct scheduled_node **found)
{
    unsigned count = 0;

    for (struct scheduled_node *node = nodes; node < nodes + NODES; node++)
        if (!node->busy_places && room_on(node, minds_plan) >= WEEK)
            found[count++] = node;
    return count;
}

/* The first time from `time` on when a big job could start on the node, by the time limits. */
static int64_t free_from(const struct scheduled_node *node, int64_t time)
{
    for (unsigned i = 0; i < PLACES; i++)
        if (node->jobs[i].must_end > time)
            time = node->jobs[i].must_end;
    for (struct period closure; (closure = next_closure(node, time)).from < time + WEEK;)
        time = closure.until;
    return time;
}

static int by_time(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

/* A node that is free earlier may have a reservation in the way by then, so the time can move. */
static void plan(const struct job *job)
{
    int64_t start = now, times[NODES], tried;
    unsigned kept = 0;

    do {
        tried = start;
        for (unsigned i = 0; i < NODES; i++)
            times[i] = free_from(&nodes[i], tried);
        qsort(times, NODES, sizeof(*times), by_time);
        start = times[job->nodes - 1];
    } while (start > tried);
    for (struct scheduled_node *node = nodes; node < nodes + NODES; node++) {
        node->planned_at = kept < job->nodes && free_from(node, start) == start ? start : 0;
        kept += node->planned_at != 0;
    }
    plan_at = now + PLAN_EVERY;
}

static void start_big_jobs(struct line *line)
{
    struct scheduled_node *idle[NODES];
    unsigned count = line->count ? find_free_nodes(false, idle) : 0;

    for (unsigned place = 0; place < line->count;) {
        const struct job *job = job_in(line, place);

        if (job->nodes <= count) {
            for (unsigned i = 0; i < job->nodes * PLACES; i++) {
                take_place(idle[i / PLACES], job);
                idle[i / PLACES]->has_big_job = true;
            }
            for (unsigned i = 0; i < NODES && place == 0; i++)
                nodes[i].planned_at = plan_at = 0;
            take_from_queue(line, place);
            count = find_free_nodes(place > 0, idle);
        } else if (place++ == 0) {
            if (now >= plan_at)
                plan(job);
            count = find_free_nodes(true, idle);
        }
    }
}

/* The oldest first, each on the first nodes that have room for it. */
static void start_small_jobs(void)
{
    struct scheduled_node *open[NODES];
    int64_t room[NODES];
    unsigned count = 0, tried[BIG] = {0};

    for (struct scheduled_node *node = nodes; node < nodes + NODES; node++)
        if (node->busy_places < PLACES && (room[count] = room_on(node, true)) >= limits[0])
            open[count++] = node;
    for (;;) {
        struct line *oldest = NULL;

        for (struct line *line = lines; line < lines + BIG; line++)
            if (line->count && tried[line - lines] < count &&
                (!oldest || job_in(line, 0)->number < job_in(oldest, 0)->number))
                oldest = line;
        if (!oldest)
            return;

        const struct job *job = job_in(oldest, 0);
        unsigned *at = &tried[oldest - lines];

        unsigned found = 0, chosen[2] = {0};

        for (unsigned i = *at; i < count && found < job->nodes; i++)
            if (open[i]->busy_places < PLACES && room[i] >= job->limit)
                chosen[found++] = i;
        *at = found == job->nodes ? chosen[0] : count;
        if (*at < count) {
            while (found)
                take_place(open[chosen[--found]], job);
            take_from_queue(oldest, 0);
        }
    }
}

void start_jobs(void)
{
    start_big_jobs(&lines[BIG]);
    if (queue->big_share < 1)
        start_small_jobs();
}

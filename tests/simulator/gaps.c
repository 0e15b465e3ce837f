/* What must hold of gaps. */
#include "world.h"

/* A deadline is rounded down, and the first download counts towards it. */
#define ROUNDING (10 * SG_MINUTE)
/* A fault may pass, so the runner waits some minutes before it gives up a gap. */
#define TIME_TO_LEAVE (10 * SG_MINUTE)
/* For a slot, for the first node's report, or for dpkg. */
#define LONGEST_IDLE_WAIT (45 * SG_MINUTE)

void note_doable_request(struct node *node)
{
    if (!node->doable_since)
        node->doable_since = world.now;
}

static void check_start_after_jobs(const struct node *node, struct span gap)
{
    EACH (job, node->jobs)
        promise(job->phase != STEPPING || !predates_turn(job->since) ||
                    job->must_end > world.now + NO_LIMIT / 2 || job->must_end < gap.from + SG_SEC ||
                    job->must_end < world.now + SG_MINUTE,
                "began a gap before the running jobs end");
}

void check_new_gap(struct node *node, struct span gap)
{
    sg_usec since = node->doable_since ? node->doable_since : world.now;
    sg_usec to_window = strstr(world.config, "window") ? world.deadline / 2 : 0;
    bool is_overdue = world.now + ROUNDING >=
                      since + sg_min(world.overdue_after, world.deadline ? world.deadline : SG_DAY);

    if (count_if(node->was_ordered, "gap", "for an order"))
        return;
    promise(is_overdue || !world.lacks_default_limit,
            "kept out the jobs with no time limit before the request was overdue");
    if (count_if(node->was_filled, "gap", "on a node that one job has filled"))
        return;
    check_start_after_jobs(node, gap);
    promise(is_overdue || gap.from + ROUNDING + to_window >= since + world.deadline,
            "kept out jobs that make no node late");
}

static bool has_request(const struct node *node)
{
    return has_files_in(node, RUN_DIR "/requests") || has_files_in(node, STATE_DIR "/tasks") ||
           find_file(node, STATE_DIR "/packages");
}

static bool cannot_use_gap(const struct node *node)
{
    unsigned unwritable = node->faults[DISK_FULL] | node->faults[READ_ONLY];

    return !has_request(node) || (node->own_hold.since && node->own_hold.until > world.now) ||
           (!world.is_flaky && (unwritable & 1U << STATE_FOLDER || node->faults[BAD_CONFIG]));
}

/* Only a scan finds what a crash of the controller has brought back. */
static bool could_leave_gap(const struct node *node)
{
    return node->boot_finished_at && !node->fenced_until && !SLURMD_OF(node)->is_ours &&
           !world.reservations_lost_at &&
           !(node->faults[CONTROLLER_AWAY] | node->faults[REPLIES_LOST] |
             node->faults[CONTROLLER_SLOW] | node->faults[SYSTEMD_AWAY]);
}

static sg_usec time_for_which(bool holds, sg_usec *since)
{
    *since = !holds ? 0 : *since ? *since : world.now;
    return holds ? world.now - *since : 0;
}

void observe_gap(struct node *node)
{
    /* In a benchmark the runners oversleep. */
    if (world.oversleep)
        return;

    sg_usec from = next_gap(node).from;
    bool has_gap = from != SG_FOREVER && could_leave_gap(node);

    promise(time_for_which(has_gap && cannot_use_gap(node), &node->useless_gap_since) <
                TIME_TO_LEAVE,
            "kept a gap that was of no use");
    promise(time_for_which(has_gap && from <= world.now && !has_job(node, ANY_WORK) &&
                               !node->was_ordered,
                           &node->idle_in_gap_since) < LONGEST_IDLE_WAIT,
            "kept all jobs off an idle node that could not be worked on");
}

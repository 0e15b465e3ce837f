#include "runner/overdue.h"

#include "slurm/controller.h"
#include "slurm/slurmd.h"

/* By a gap that has begun. */
#define LONGEST_WHILE_KEPT_IDLE SG_MINUTE

sg_usec sg_time_to_round(uint64_t cluster_size, const struct sg_window *window, sg_usec now)
{
    uint64_t rounds = (cluster_size + SG_ROUND_NODES - 1) / SG_ROUND_NODES;
    sg_usec first = SG_ROUND_EVERY - now % SG_ROUND_EVERY;

    if (rounds <= 1)
        return 0;

    int64_t room = sg_window_room(window, (int64_t)((now + first) / SG_SEC),
                                  (int64_t)(rounds * SG_ROUND_EVERY / SG_SEC));

    rounds = ((sg_usec)room * SG_SEC + SG_ROUND_EVERY - 1) / SG_ROUND_EVERY;
    /* The window is closed by the next round. The nodes must still not all ask at once. */
    if (rounds == 0)
        return sg_random(first);
    return first + sg_random(rounds) * SG_ROUND_EVERY + sg_random(SG_ROUND_LENGTH);
}

/* 0 if the controller does not tell. Preflight then meets the same fault, and reports it. */
static uint64_t find_cluster_size(struct sg_run *run)
{
    struct sg_slurmd slurmd;

    if (!run->cluster_size && sg_slurmd_describe(run->guard, NULL, &slurmd, NULL))
        sg_ask(run->guard, &slurmd.address, SG_COUNT_NODES, NULL, &run->cluster_size, NULL);
    return run->cluster_size;
}

bool sg_delay_is_over(struct sg_run *run, struct sg_delay *delay)
{
    bool is_auto = run->settings->stagger == SG_AUTO_STAGGER;
    bool is_kept_idle = sg_gap_has_begun(run);

    /* A small cluster waits no longer than this. In a large one it spreads the counting. */
    if (!delay->until) {
        sg_usec longest = is_auto ? SG_ROUND_LENGTH : run->settings->stagger;

        if (is_kept_idle)
            longest = sg_min(longest, LONGEST_WHILE_KEPT_IDLE);
        *delay = (struct sg_delay){sg_now() + sg_random(longest), is_auto && !is_kept_idle};
    }
    if (delay->needs_round && sg_now() >= delay->until) {
        uint64_t size = find_cluster_size(run);

        *delay = (struct sg_delay){
            .until = sg_now() + sg_time_to_round(size, &run->settings->window, sg_wall_clock())};
    }
    return !delay->needs_round && sg_now() >= delay->until;
}

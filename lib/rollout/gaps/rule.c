#include "rollout/gaps/rule.h"

#include "base/clock.h"

#define MINUTE INT64_C(60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Slurm takes a while to end a job at its limit. After this time, it is letting the job run on. */
#define LONGEST_KILL (10 * MINUTE)
/* A gap that has begun moves to the next opening so long before the window closes. */
#define LAST_MINUTES (3 * MINUTE)

const struct sg_window sg_always_open;

/* Backfill tries each job again at every distinct end of a reservation, so ends are coarser. */
static const struct rounding {
    int64_t up_to, start, end;
} roundings[] = {
    {HOUR + 5 * MINUTE, MINUTE, 15 * MINUTE},
    {8 * HOUR, 5 * MINUTE, 6 * HOUR},
    {2 * DAY, 30 * MINUTE, 12 * HOUR},
    {INT64_MAX, HOUR, DAY},
};

static int64_t round_up(int64_t time, int64_t step)
{
    return (time + step - 1) / step * step;
}

/* By the rounded time, or a job that just fits before a gap could push it further away. */
static const struct rounding *rounding_at(int64_t time, int64_t now)
{
    const struct rounding *rounding = roundings;

    while (round_up(time, rounding->start) - now > rounding->up_to)
        rounding++;
    return rounding;
}

static bool fits_window(const struct sg_gap_need *need, int64_t start)
{
    return sg_window_fit(need->window, start, need->room) == start;
}

/* Work with no known end always has a day to go, so the gap keeps out longer jobs only. */
static int64_t find_idle_time(const struct sg_gap_node *node, int64_t now)
{
    if (node->jobs_end == SG_NO_END || (node->jobs_end && node->jobs_end + LONGEST_KILL < now))
        return round_up(now + DAY, DAY);
    return sg_later(node->jobs_end, now);
}

/* Rounding must cost neither the deadline nor an opening of the window. */
static int64_t find_first_start(const struct sg_gap_need *need, int64_t ready, int64_t now)
{
    int64_t exact = sg_window_fit(need->window, round_up(ready, MINUTE), need->room);
    int64_t rounded = round_up(exact, rounding_at(exact, now)->start);

    if (exact <= need->deadline)
        rounded = sg_earlier(rounded, need->deadline);
    return fits_window(need, rounded) ? rounded : exact;
}

static bool may_begin_now(const struct sg_gap_need *need, const struct sg_gap_node *node,
                          int64_t now)
{
    return node->is_in_gap ? sg_window_room(need->window, now, LAST_MINUTES) == LAST_MINUTES
                           : fits_window(need, now);
}

static int64_t find_start(const struct sg_gap_need *need, const struct sg_gap_node *node,
                          int64_t now)
{
    int64_t idle_at = find_idle_time(node, now);
    bool is_open = may_begin_now(need, node, now);
    bool awaits_trial = need->trial_ends - need->room > idle_at;
    bool goes_next = !awaits_trial && (need->is_overdue || (node->is_filled && is_open));
    int64_t ready = sg_later(goes_next && node->is_filled ? now : idle_at,
                             sg_later(need->trial_ends, node->slot_at));
    int64_t first = ready <= now && is_open ? now : find_first_start(need, ready, now);

    return goes_next
               ? first
               : sg_later(first, sg_window_last_fit(need->window, need->deadline, need->room));
}

struct sg_span sg_place_gap(const struct sg_gap_need *need, const struct sg_gap_node *node,
                            int64_t now)
{
    const struct sg_window *window = need->window;
    int64_t start = find_start(need, node, now);

    if (need->closes_at && need->closes_at < start) {
        start = sg_later(need->closes_at, now);
        window = &sg_always_open;
    }

    /* Under a running job it lasts up to a day, in case that the node cannot remove it. */
    int64_t work_begins = sg_later(start, sg_earlier(find_idle_time(node, now), start + DAY));
    int64_t end = round_up(work_begins + need->room, rounding_at(work_begins, now)->end);

    return (struct sg_span){start, start + sg_window_room(window, start, end - start)};
}

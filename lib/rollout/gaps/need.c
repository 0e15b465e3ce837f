#include "rollout/gaps/need.h"

#include "runner/feature.h"
#include "runner/gap_clock.h"

/* For a restart, or for the shutdown and start around a reboot. */
#define SHORTEST_ROOM (10 * SG_MINUTE)
#define LONGEST_ROOM SG_DAY

static int64_t room_for(const struct sg_run *run, enum sg_action_kind kind, sg_usec resume_timeout)
{
    sg_usec room = SHORTEST_ROOM;

    if (sg_kinds[kind].boot == SG_BOOT_FULFILS_IT)
        room += resume_timeout;
    else if (sg_is_maintenance(kind))
        room = sg_max(room, run->settings->maintenance.timeout);
    return (int64_t)((sg_min(room, LONGEST_ROOM) + SG_MINUTE - 1) / SG_MINUTE * 60);
}

/* Of two times, where 0 is none. */
static int64_t first_of(int64_t a, int64_t b)
{
    return !a || (b && b < a) ? b : a;
}

/* Nodes get an update at different times, so it is rounded down for them to share a gap. */
static int64_t deadline_of_settings(const struct sg_settings *settings, int64_t clock_start)
{
    int64_t step = settings->deadline >= 2 * SG_HOUR ? 300 : 60;

    if (!sg_has_deadline(settings))
        return 0;
    return (clock_start + (int64_t)(settings->deadline / SG_SEC)) / step * step;
}

static int64_t deadline_of_order(const struct sg_entry *entry, int64_t room)
{
    return entry->by ? first_of(entry->begin_by, entry->by - room) / 60 * 60 : 0;
}

/* Until some node has begun the trial of an order, each is ready to, early enough for the soak. */
static int64_t time_for_trial(const struct sg_run *run, const struct sg_entry *entry)
{
    sg_usec soak = entry->soak ? entry->soak : run->settings->maintenance.soak;

    if (!entry->by || !entry->is_untried || entry->own.obstacle)
        return 0;
    return (entry->begin_by - (int64_t)(soak / SG_SEC) - (int64_t)SG_SLOT_TURN_SECONDS) / 60 * 60;
}

/* What one request alone needs. Without a deadline, it needs no gap unless it is overdue. */
static struct sg_gap_need find_need(const struct sg_run *run, const struct sg_entry *entry,
                                    int64_t clock_start, sg_usec resume_timeout)
{
    const struct sg_settings *settings = run->settings;
    int64_t now = sg_wall_seconds(), room = room_for(run, entry->kind, resume_timeout);
    int64_t deadline =
        first_of(deadline_of_settings(settings, clock_start), deadline_of_order(entry, room));

    return (struct sg_gap_need){
        .window = entry->skips & SG_ONLY(SG_WINDOW) ? &sg_always_open : &settings->window,
        .room = room,
        .deadline = deadline,
        .trial_ends = entry->own_ends_at,
        .is_overdue =
            (settings->overdue_action == SG_OVERDUE_RESERVE &&
             sg_has_run_for(clock_start, sg_min(settings->overdue_after, settings->deadline))) ||
            (entry->by && deadline <= now)};
}

/* One gap serves them all. */
static void add_need(struct sg_gap_need *all, const struct sg_gap_need *one)
{
    if (!all->window) {
        *all = *one;
        return;
    }
    if (one->window == &sg_always_open)
        all->window = one->window;
    if (one->room > all->room)
        all->room = one->room;
    all->trial_ends = first_of(all->trial_ends, one->trial_ends);
    all->deadline = first_of(all->deadline, one->deadline);
    all->is_overdue |= one->is_overdue;
}

struct sg_gap_requests sg_find_gap_requests(struct sg_run *run, sg_usec resume_timeout)
{
    struct sg_gap_requests requests = {0};

    SG_EACH (entry, &run->queue) {
        enum sg_obstacle own = entry->own.obstacle;
        struct sg_gap_need need =
            find_need(run, entry, sg_gap_clock_start(run->guard, &entry->request), resume_timeout);

        if (!run->settings->fence || entry->wait.obstacle == SG_HOLD ||
            entry->wait.obstacle == SG_BAD_CONFIG || !(need.deadline || need.is_overdue))
            continue;
        if (!own || (own == SG_TRIAL && need.deadline)) {
            entry->deadline = need.deadline;
            need.deadline = first_of(need.deadline, time_for_trial(run, entry));
            SG_ADD(run->guard, &requests.ready, entry);
            requests.has_restart |= !sg_is_maintenance(entry->kind);
            requests.is_ordered |= entry->by != 0;
            add_need(&requests.need, &need);
        } else if (!sg_is_trial(own) && own != SG_RESERVATION && !requests.unready) {
            requests.unready = &entry->own;
        }
    }
    SG_EACH (entry, &requests.ready)
        if (entry->own.obstacle != SG_TRIAL)
            requests.need.trial_ends = 0;
    SG_EACH_FEATURE (feature, closes_node_at)
        requests.need.closes_at =
            first_of(requests.need.closes_at, (*feature)->closes_node_at(run) / 60 * 60);
    return requests;
}

/*
 * The site's own reservations. The jobs of a MAINT or OVERLAP one pass our fence. Those of any
 * other are kept out by a fence or gap, and rejected if they name the node.
 */
#include "runner/feature.h"

#include "runner/gap_clock.h"

/* A gap is looked at again within this time. */
#define GAP_LASTS (15 * SG_MINUTE)

static bool is_within(const struct sg_reservations *list, const struct sg_reservation *one,
                      sg_usec length)
{
    return one->end > list->now && one->start <= list->now + (int64_t)(length / SG_SEC);
}

/* With FLEX a job is bound neither to the nodes nor to the time. Nobody can use a floating one. */
static const struct sg_reservation *find_passing(const struct sg_reservations *list, sg_usec length,
                                                 bool spares_root)
{
    SG_EACH (one, &list->of_site)
        if ((one->is_maint || one->is_overlap) && !one->is_floating &&
            (spares_root || !sg_equal(one->users, "root")) &&
            (one->is_flex ||
             ((one->covers_node || one->has_any_nodes) && is_within(list, one, length))))
            return one;
    return NULL;
}

/* The controller does not show whether jobs use it. One for root alone only keeps nodes free. */
static const struct sg_reservation *find_of_users(const struct sg_reservations *list,
                                                  sg_usec length)
{
    SG_EACH (one, &list->of_site)
        if (one->covers_node && !one->is_floating && !one->is_maint && !one->is_overlap &&
            !sg_equal(one->users, "root") && is_within(list, one, length))
            return one;
    return NULL;
}

static bool wait_for(const struct sg_reservations *list, const struct sg_reservation *one,
                     const char *why, struct sg_wait *wait)
{
    char date[SG_DATE_MAX];

    if (one->end > list->now)
        sg_wake_at(wait, sg_now() + (sg_usec)(one->end - list->now) * SG_SEC);
    return sg_wait_for(wait, SG_RESERVATION, "the reservation %s lasts until %s, and %s", one->name,
                       sg_date(one->end, date), why);
}

static bool spares_users(const struct sg_run *run, const struct sg_entry *entry,
                         const struct sg_reservations *list, sg_usec length, struct sg_wait *wait)
{
    const struct sg_reservation *one = find_of_users(list, length);

    return !one ||
           sg_has_run_for(sg_gap_clock_start(run->guard, &entry->request),
                          run->settings->overdue_after) ||
           (entry->by && one->end + (int64_t)(length / SG_SEC) > entry->by) ||
           wait_for(list, one, "its users keep the node until the request is overdue", wait);
}

/* What an administrator has asked for goes ahead, and so does what completes maintenance. */
static bool is_automatic(struct slurmguard *guard, const struct sg_entry *entry)
{
    const struct sg_request *request = &entry->request;

    /* A reboot that was typed takes the upgrade along. */
    if (entry->kind == SG_PACKAGES && !entry->is_ordered &&
        sg_is_requested_by_hand(guard, SG_REBOOT_NAME))
        return false;
    return !entry->is_owed && (request->if_stale || (request->origin && *request->origin));
}

/* What a request waits for, if its action would take `length` from now. */
static bool may_begin(const struct sg_run *run, const struct sg_entry *entry,
                      const struct sg_reservations *list, sg_usec length, struct sg_wait *wait)
{
    /* Root may have reserved the nodes for the very order that it has given. */
    const struct sg_reservation *passing = find_passing(list, length, !entry->is_ordered);

    if (!is_automatic(run->guard, entry))
        return true;
    if (passing)
        return wait_for(list, passing, "its jobs could start although the node is closed", wait);
    return !sg_is_maintenance(entry->kind) || spares_users(run, entry, list, length, wait);
}

static bool review_fence(struct sg_run *run, const struct sg_entry *entry,
                         const struct sg_reservations *list, struct sg_wait *wait)
{
    if (may_begin(run, entry, list, run->progress.fence.length, wait))
        return true;
    run->put_off[entry->kind].refused_length = run->progress.fence.length;
    return false;
}

static bool review_gap(struct sg_run *run, const struct sg_entry *entry,
                       const struct sg_reservations *list, struct sg_wait *wait)
{
    return spares_users(run, entry, list, GAP_LASTS, wait);
}

/* Closing reads the list anyway. Once that was refused, this look spares each further preflight. */
static bool review_entry(struct sg_run *run, struct sg_entry *entry)
{
    sg_usec *length = &run->put_off[entry->kind].refused_length;
    struct sg_reservations list;
    struct sg_slurmd slurmd;

    if (!*length || !is_automatic(run->guard, entry) ||
        sg_work(run->guard)->verdict != SLURMGUARD_IDLE)
        return true;
    if (sg_find_own_node(run->guard, &slurmd) &&
        sg_list_reservations(run->guard, &slurmd.address, SG_PEEK_RESERVATIONS, &list, NULL) ==
            SG_ANSWER_DONE &&
        !may_begin(run, entry, &list, *length, &entry->own))
        return false;
    *length = 0;
    return true;
}

const struct sg_feature sg_reservations_feature = {
    .review_entry = review_entry,
    .review_fence = review_fence,
    .review_gap = review_gap,
};

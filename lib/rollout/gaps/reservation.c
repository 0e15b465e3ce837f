#include "rollout/gaps/reservation.h"

#include "runner/feature.h"
#include "runner/slots.h"

/* Slurm allows 9,999 reservations, and the fences and the site need theirs. */
#define MOST_RESERVATIONS 5000
/* A restart that has held its slot for longer has failed. */
#define RESTART_SECONDS 120

static const struct sg_reservation *find_gap(const struct sg_reservations *list, bool has_number)
{
    SG_EACH (gap, &list->gaps)
        if (sg_is_own(list, gap->nodes) && (gap->number > 0) == has_number)
            return gap;
    return NULL;
}

static enum sg_answer check_restart_slots(const struct sg_reservations *list, uint64_t slots)
{
    uint64_t stuck = 0;

    SG_EACH (fence, &list->fences)
        stuck += fence->number && fence->start < list->now - RESTART_SECONDS;
    return slots && stuck >= slots ? SG_ANSWER_STUCK : SG_ANSWER_DONE;
}

static enum sg_answer check_gap(struct slurmguard *guard, const struct sg_reservations *list,
                                const struct sg_gap_plan *plan, struct sg_error *error)
{
    struct sg_slot_limits limits = {plan->slots, plan->partitions ? plan->partitions : ""};
    enum sg_answer answer = sg_may_reserve(guard, list, error);

    if (answer == SG_ANSWER_DONE)
        answer = plan->is_for_maintenance ? sg_check_slots(guard, list, limits, error)
                                          : check_restart_slots(list, plan->slots);
    if (answer == SG_ANSWER_STUCK)
        sg_explain(error, "every slot is held by a node that has failed or is gone");
    if (answer != SG_ANSWER_DONE || find_gap(list, plan->leases))
        return answer;
    if (plan->leases || list->count < MOST_RESERVATIONS)
        return sg_check_limit(guard, list, SG_AS_GAP, plan->leases, error);
    sg_explain(error, "the controller has %zu reservations already", list->count);
    return SG_ANSWER_DENIED;
}

/* The start of one that has begun cannot be changed. */
static enum sg_answer make_anew(struct slurmguard *guard, const struct sg_address *address,
                                const struct sg_reservation *gap, uint64_t leases,
                                struct sg_reservation_change wanted, struct sg_error *error)
{
    struct sg_reservations list;
    enum sg_answer answer = sg_remove_reservation(guard, address, gap->name, error);

    if (answer == SG_ANSWER_DONE)
        answer = sg_list_reservations(guard, address, SG_LIST_RESERVATIONS, &list, error);
    return answer ? answer : sg_reserve_node(guard, &list, SG_AS_GAP, leases, wanted, error);
}

static enum sg_answer move_gap(struct slurmguard *guard, const struct sg_reservations *list,
                               const struct sg_reservation *gap, uint64_t leases,
                               struct sg_reservation_change wanted, struct sg_error *error)
{
    int64_t half = (wanted.end - wanted.start) / 2;
    bool has_begun = gap->start <= list->now;

    if (has_begun && wanted.start > list->now)
        return make_anew(guard, list->address, gap, leases, wanted, error);
    /* Each change cuts a backfill cycle short. */
    if (has_begun ? gap->end > list->now + half && gap->end < wanted.end + half
                  : gap->start == wanted.start && gap->end == wanted.end)
        return SG_ANSWER_DONE;
    if (has_begun)
        wanted = (struct sg_reservation_change){.end = wanted.end, .over_jobs = true};
    wanted.name = gap->name;
    return sg_ask(guard, list->address, SG_CHANGE_RESERVATION, &wanted, NULL, error);
}

/* One request that may have the gap is enough. A closed node has no queue, and keeps its gap. */
static bool rules_admit_gap(struct sg_run *run, const struct sg_reservations *list,
                            struct sg_error *error)
{
    SG_EACH (entry, &run->queue) {
        struct sg_wait wait = {0};

        SG_EACH_FEATURE (feature, admits_gap)
            if (!wait.obstacle)
                (*feature)->admits_gap(run, entry, list, &wait);
        if (!wait.obstacle)
            return true;
        sg_explain(error, "%s", wait.cause.text);
    }
    return run->queue.count == 0;
}

enum sg_answer sg_reserve_gap(struct sg_run *run, const struct sg_gap_plan *plan,
                              struct sg_error *error)
{
    struct slurmguard *guard = run->guard;
    const struct sg_address *address = &run->progress.address;
    struct sg_reservations list;
    enum sg_answer answer =
        sg_list_reservations(guard, address, SG_LIST_RESERVATIONS, &list, error);

    if (answer == SG_ANSWER_DONE)
        answer = check_gap(guard, &list, plan, error);
    if (answer == SG_ANSWER_DONE && !rules_admit_gap(run, &list, error))
        return SG_ANSWER_RESERVED;
    if (answer != SG_ANSWER_DONE || !plan->start)
        return answer;

    const struct sg_reservation *gap = find_gap(&list, plan->leases);
    const struct sg_reservation *former = find_gap(&list, !plan->leases);
    int64_t start = plan->start > list.now ? plan->start : list.now;
    struct sg_reservation_change wanted = {
        .start = start, .end = start + plan->length, .over_jobs = plan->over_jobs};

    answer = gap ? move_gap(guard, &list, gap, plan->leases, wanted, error)
                 : sg_reserve_node(guard, &list, SG_AS_GAP, plan->leases, wanted, error);
    /* Only now, so that no long job starts in between. */
    return !answer && former ? sg_remove_reservation(guard, address, former->name, error) : answer;
}

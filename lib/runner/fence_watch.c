#include "runner/fence_watch.h"

#include "runner/feature.h"
#include "runner/leftovers.h"
#include "runner/slots.h"
#include "slurm/slurmd.h"

#define RENEWAL_RETRY (10 * SG_SEC)
/* Someone may delete the fence of a node that has failed. */
#define LONGEST_UNSEEN (5 * SG_MINUTE)
/* During maintenance. Each look lists all reservations, so many of them make the pause longer. */
#define SHORTEST_UNSEEN (3 * SG_SEC)
#define UNSEEN_PER_RESERVATION (10 * SG_MSEC)
/* A fence is extended by this much extra, as each change cuts a backfill cycle short. */
#define MOST_SPARE_SECONDS 300

/* One attempt to make or renew the fence. */
struct attempt {
    struct slurmguard *guard;
    const struct sg_progress *progress;
    struct sg_reservations list;
    const struct sg_reservation *listed; /* the node's fence, or NULL */
    bool over_jobs;
    struct sg_error *error;
};

/* The one that ends last. It may have expired a moment ago. */
static const struct sg_reservation *find_fence(const struct sg_reservations *list, bool is_slot)
{
    const struct sg_reservation *found = NULL;

    SG_EACH (fence, &list->fences)
        if (sg_is_own(list, fence->nodes) && (fence->number || !is_slot) &&
            (!found || fence->end > found->end))
            found = fence;
    return found;
}

static enum sg_answer make_fence(const struct attempt *attempt, uint64_t slots, uint64_t seconds)
{
    struct sg_reservation_change wanted = {.minutes = (seconds + 59) / 60,
                                           .over_jobs = attempt->over_jobs};

    return sg_reserve_node(attempt->guard, &attempt->list, slots, wanted, attempt->error);
}

static enum sg_answer make_or_extend(const struct attempt *attempt)
{
    const struct sg_fence *fence = &attempt->progress->fence;
    uint64_t seconds = fence->length / SG_SEC;
    uint64_t spare = fence->is_for_maintenance ? sg_min(seconds / 2, MOST_SPARE_SECONDS) : 0;

    if (!attempt->listed)
        return make_fence(attempt, 0, seconds + spare);
    /* A fence's age tells whether the controller has saved it, so an expired one is made anew. */
    if (fence->is_for_maintenance && attempt->listed->end <= attempt->list.now) {
        enum sg_answer answer = sg_remove_reservation(attempt->guard, attempt->list.address,
                                                      attempt->listed->name, attempt->error);

        return answer == SG_ANSWER_DONE ? make_fence(attempt, 0, seconds + spare) : answer;
    }
    if (attempt->listed->number) {
        spare = SG_SLOT_SECONDS / 2;
        seconds = sg_max(seconds, spare);
    }
    if (attempt->listed->end >= attempt->list.now + (int64_t)seconds)
        return SG_ANSWER_DONE;

    struct sg_reservation_change change = {.name = attempt->listed->name,
                                           .end = attempt->list.now + (int64_t)(seconds + spare),
                                           .over_jobs = attempt->over_jobs};

    return sg_ask(attempt->guard, attempt->list.address, SG_CHANGE_RESERVATION, &change, NULL,
                  attempt->error);
}

/* Here the fence has the slot's number, which saves the controller two changes for each restart. */
static enum sg_answer close_for_restart(const struct attempt *attempt)
{
    const struct sg_fence *fence = &attempt->progress->fence;

    if (fence->slots && !find_fence(&attempt->list, true)) {
        enum sg_answer answer =
            make_fence(attempt, fence->slots, sg_max(fence->length / SG_SEC, SG_SLOT_SECONDS));

        if (answer != SG_ANSWER_TAKEN || attempt->progress->phase == SG_CLOSING)
            return answer;
    }
    return make_or_extend(attempt);
}

static struct sg_slot_limits limits_of(const struct sg_fence *fence, bool after_failure)
{
    uint64_t slots = fence->may_skip_slot && !after_failure ? 0 : fence->slots;

    return (struct sg_slot_limits){slots, slots ? fence->partitions : ""};
}

/* The slot first. If the controller refuses the fence, the slot is given back. */
static enum sg_answer close_for_maintenance(const struct attempt *attempt)
{
    struct sg_slot_limits limits =
        limits_of(&attempt->progress->fence, sg_has_failed_slot(&attempt->list));
    enum sg_answer answer = sg_take_slots(attempt->guard, &attempt->list, limits, attempt->error);
    bool may_have_slot = answer == SG_ANSWER_DONE || *limits.partitions;

    if (answer == SG_ANSWER_DONE)
        answer = make_or_extend(attempt);
    if (answer != SG_ANSWER_DONE && answer != SG_ANSWER_FAILED && may_have_slot &&
        !sg_lift(attempt->guard, attempt->list.address, false, &(uint64_t){0}, NULL))
        return SG_ANSWER_FAILED;
    return answer;
}

/* The fence first: a node that has lost its slot to another must stay closed all the same. */
static enum sg_answer stay_closed_for_maintenance(const struct attempt *attempt)
{
    bool has_failed = attempt->progress->phase == SG_FAILED;
    enum sg_answer answer = make_or_extend(attempt);

    if (answer == SG_ANSWER_DONE)
        sg_keep_slots(attempt->guard, &attempt->list,
                      limits_of(&attempt->progress->fence, has_failed), has_failed);
    return answer;
}

static enum sg_answer raise_fence(struct attempt *attempt, bool obeys_hold)
{
    const struct sg_progress *progress = attempt->progress;
    bool is_closing = progress->phase == SG_CLOSING;
    enum sg_answer answer = SG_ANSWER_DONE;

    if (obeys_hold)
        answer = sg_review_reserving(attempt->guard, &attempt->list, attempt->error);
    if (answer != SG_ANSWER_DONE && is_closing)
        return answer;
    attempt->listed = find_fence(&attempt->list, false);
    if (!progress->fence.is_for_maintenance)
        return close_for_restart(attempt);
    sg_remove_ended_markers(attempt->guard, &attempt->list, is_closing);
    return is_closing ? close_for_maintenance(attempt) : stay_closed_for_maintenance(attempt);
}

/* A reconfigure makes power saving forget the node, so that is watched also after a failure. */
static sg_usec longest_unseen(const struct attempt *attempt, bool saves_power)
{
    const struct sg_progress *progress = attempt->progress;

    if (!progress->fence.is_for_maintenance || (progress->phase == SG_FAILED && !saves_power))
        return sg_min(progress->fence.length / 2, LONGEST_UNSEEN);
    return sg_max(SHORTEST_UNSEEN, sg_min(attempt->list.count * UNSEEN_PER_RESERVATION, SG_MINUTE));
}

static bool may_be_passed(const struct sg_reservations *list)
{
    SG_EACH (one, &list->of_site)
        if (one->is_maint || one->is_overlap)
            return true;
    return false;
}

static void retry_soon(const struct sg_fence *fence, struct sg_fence_watch *watch)
{
    watch->renew_at = sg_now() + (fence->is_for_maintenance ? SHORTEST_UNSEEN : RENEWAL_RETRY);
}

enum sg_answer sg_list_for_fence(struct slurmguard *guard, const struct sg_progress *progress,
                                 struct sg_fence_watch *watch, struct sg_reservations *list,
                                 struct sg_error *error)
{
    watch->asked_at = sg_now();

    enum sg_answer answer =
        sg_list_reservations(guard, &progress->address, SG_LIST_RESERVATIONS, list, error);

    if (answer != SG_ANSWER_DONE)
        retry_soon(&progress->fence, watch);
    return answer;
}

enum sg_answer sg_renew_listed_fence(struct slurmguard *guard, const struct sg_progress *progress,
                                     struct sg_fence_watch *watch,
                                     const struct sg_reservations *list, bool over_jobs,
                                     bool obeys_hold, struct sg_error *error)
{
    struct attempt attempt = {guard, progress, *list, .over_jobs = over_jobs, .error = error};
    bool is_for_maintenance = progress->fence.is_for_maintenance, saves_power = false;
    sg_usec asked_at = watch->asked_at;
    enum sg_answer answer = raise_fence(&attempt, obeys_hold), power = SG_ANSWER_DONE;
    struct sg_error power_fault;

    if (answer == SG_ANSWER_DONE && is_for_maintenance)
        power = sg_keep_powered_on(guard, &attempt.list, &saves_power, &power_fault);
    if (power == SG_ANSWER_FAILED) {
        sg_explain(error, "%s", power_fault.text);
        answer = power;
    }
    if (answer != SG_ANSWER_DONE) {
        retry_soon(&progress->fence, watch);
        return answer;
    }

    const struct sg_reservation *listed = attempt.listed;
    int64_t now = attempt.list.now;
    bool was_up = listed && listed->end > now;
    sg_usec age = was_up && now > listed->start ? (sg_usec)(now - listed->start) * SG_SEC : 0;

    /* One that is too young was made anew by a request whose answer we did not get. */
    watch->was_lost = !was_up || (watch->seen_at && watch->seen_at + age + 2 * SG_SEC < asked_at);
    watch->may_be_passed = may_be_passed(list);
    watch->seen_at = sg_now();
    watch->unsaved_for = SG_SAVE_TIME - sg_min(age, SG_SAVE_TIME);
    watch->renew_at = asked_at + longest_unseen(&attempt, saves_power);
    sg_explain(&watch->power_fault, "%s", power == SG_ANSWER_DONE ? "" : power_fault.text);
    return answer;
}

enum sg_answer sg_renew_fence(struct slurmguard *guard, const struct sg_progress *progress,
                              struct sg_fence_watch *watch, bool over_jobs, bool obeys_hold,
                              struct sg_error *error)
{
    struct sg_reservations list;
    enum sg_answer answer = sg_list_for_fence(guard, progress, watch, &list, error);

    return answer
               ? answer
               : sg_renew_listed_fence(guard, progress, watch, &list, over_jobs, obeys_hold, error);
}

enum sg_answer sg_check_maintenance(struct slurmguard *guard, const struct sg_address *address,
                                    const char *partitions, struct sg_error *error)
{
    enum sg_answer answer = sg_check_power_saving(guard, address, error);

    return answer ? answer : sg_check_partitions(guard, address, partitions, error);
}

static bool lift(struct slurmguard *guard, const struct sg_progress *progress,
                 struct sg_error *error)
{
    const struct sg_address *stored = &progress->address;
    bool gap_too = progress->gap == SG_GAP_UNWANTED;
    struct sg_slurmd now;
    uint64_t count;

    if (sg_lift(guard, stored, gap_too, &count, error))
        return true;
    /* Slurm's files may have moved since the reservation was made. */
    if (!sg_slurmd_describe(guard, NULL, &now, NULL) ||
        (sg_equal(now.address.conf, stored->conf) &&
         sg_equal(now.address.library_path, stored->library_path)))
        return false;
    now.address.node = stored->node;
    return sg_lift(guard, &now.address, gap_too, &count, error);
}

bool sg_lift_fence(struct slurmguard *guard, const struct sg_progress *progress,
                   struct sg_fence_watch *watch, struct sg_error *error)
{
    if (!lift(guard, progress, error))
        return false;
    if (progress->fence.is_for_maintenance)
        watch->look_back_at = sg_now() + SG_SAVE_TIME;
    return true;
}

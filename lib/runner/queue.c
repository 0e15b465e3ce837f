#include "runner/queue.h"

#include <syslog.h>

#include "runner/feature.h"
#include "runner/plan.h"

bool sg_takes_risk(struct sg_run *run, struct sg_wait *wait)
{
    if (!sg_is_forced(run))
        return false;

    bool risks_start = wait->obstacle == SG_PREFLIGHT || wait->obstacle == SG_UPGRADE ||
                       wait->obstacle == SG_START_LIMIT || wait->obstacle == SG_UNIT_BUSY;
    const char *text = sg_text(
        run->guard, "--force ignores a risk: %s, because %s",
        risks_start ? "the node may not come back as it is" : "jobs may be lost", wait->cause.text);

    if (run->typed.is_dry_run)
        sg_tell(run->guard, LOG_WARNING, "%s", text);
    else
        sg_announce(run->guard, SG_EVENT_FORCED, "", text);
    *wait = (struct sg_wait){0};
    return true;
}

bool sg_may_begin(struct sg_run *run, struct sg_entry *entry)
{
    const sg_obstacle_set risks = SG_ONLY(SG_WORK) | SG_ONLY(SG_DOUBT) | SG_ONLY(SG_UPGRADE);

    for (;;) {
        sg_find_wait(run->guard, entry);

        sg_obstacle_set met = SG_ONLY(entry->wait.obstacle);

        if (!(met & risks) || entry->own.obstacle || !sg_takes_risk(run, &entry->wait))
            return !entry->wait.obstacle;
        entry->skips |= met;
    }
}

/* One that is repeated meanwhile stays. */
bool sg_end_request(struct slurmguard *guard, const struct sg_request *request,
                    enum slurmguard_result result, const char *why, struct sg_wait *wait)
{
    enum sg_action_kind kind = sg_kind_of(request->name);

    if (!sg_request_end(guard, request->name, request->last_at, false, &wait->cause))
        return sg_blocked(wait, SG_NO_STORAGE);

    const char *text = sg_text(guard, "the request for %s has ended: %s",
                               sg_subject(guard, kind, request->name), why);

    if (sg_type_of(kind)->clean_up)
        sg_type_of(kind)->clean_up(guard);
    sg_ending_save(guard, request->name, result, text);
    sg_announce(guard, SG_EVENT_ENDED, request->name, text);
    return true;
}

/* Only its report notes that it has left the unit stale, which limits the tries to two. */
static bool answers_for_now(const struct sg_action *action, const struct sg_request *request)
{
    return action->stale_files || (action->meets_until && action->meets_until >= request->last_at);
}

/*
 * A request that an action has met stays on file until the outcome is reported. A new request for
 * a reboot or restart that has ended is not in the plan, so it is made again.
 */
static bool is_in_plan(const struct sg_actions *plan, const struct sg_request *request)
{
    const struct sg_action *latest = sg_find_unfinished(plan, request->name);

    SG_EACH (action, plan)
        if (!sg_is_unfinished(action) && sg_equal(action->name, request->name) &&
            answers_for_now(action, request))
            return true;
    return latest && !(sg_has_ended(latest) && sg_kinds[latest->kind].completes);
}

/* Within one rank they keep their order. */
static void sort_by_rank(struct sg_requests *requests)
{
    for (size_t sorted = 1; sorted < requests->count; sorted++) {
        struct sg_request next = requests->at[sorted];
        unsigned rank = sg_kinds[sg_kind_of(next.name)].rank;
        size_t place = sorted;

        for (; place && sg_kinds[sg_kind_of(requests->at[place - 1].name)].rank > rank; place--)
            requests->at[place] = requests->at[place - 1];
        requests->at[place] = next;
    }
}

/* False if the request needs no action any more, and has been ended. */
static bool prepare_or_end(struct sg_run *run, struct sg_entry *entry)
{
    const struct sg_action_type *type = sg_type_of(entry->kind);
    const struct sg_request *request = &entry->request;
    const char *why = type->reason_to_end ? type->reason_to_end(run, request, &entry->own) : NULL;

    if (why)
        return !sg_end_request(run->guard, request, SLURMGUARD_OK, why, &entry->own);
    if (type->prepare && !entry->own.obstacle)
        type->prepare(run, request, &entry->own);
    return true;
}

/* What the requests before one in the queue mean for it. */
struct earlier {
    enum sg_obstacle of_kind[SG_KIND_COUNT];
    bool is_downloading;
};

static void find_own_obstacle(struct sg_run *run, struct sg_entry *entry, struct earlier *earlier)
{
    const struct sg_kind *kind = &sg_kinds[entry->kind];
    struct sg_wait *own = &entry->own;

    if (earlier->of_kind[entry->kind] && !kind->completes)
        sg_wait_for(own, earlier->of_kind[entry->kind], "a task that was filed earlier goes first");
    if (earlier->is_downloading && !own->obstacle && !entry->is_owed &&
        sg_now() - entry->request.first_at < kind->awaits_download)
        sg_wait_for(own, SG_DOWNLOAD, "the upgrade of packages goes first");
    /* Nothing waits for a task that is not to run. */
    SG_EACH_FEATURE (feature, review_entry)
        if (!own->obstacle && !(*feature)->review_entry(run, entry) && own->obstacle != SG_REJECTED)
            earlier->of_kind[entry->kind] = own->obstacle;
    earlier->is_downloading |= own->obstacle == SG_DOWNLOAD;
}

/* A command leaves the filed requests to the runner, but must know whether one is still owed. */
static bool add_filed(struct sg_run *run, struct sg_error *error)
{
    struct sg_progress *progress = &run->progress;
    struct earlier earlier = {0};
    struct sg_requests requests = {0};
    struct sg_names owed = {0};

    if ((run->driver == SG_RUNNER || progress->owed.count) &&
        !sg_requests_list(run->guard, &requests, error))
        return false;
    sort_by_rank(&requests);
    SG_EACH (request, &requests) {
        struct sg_entry entry = sg_entry_of(run->guard, request, progress);

        if (is_in_plan(&progress->plan, request)) {
            earlier.of_kind[entry.kind] = SG_UNIT_BUSY;
            continue;
        }
        if ((run->driver != SG_RUNNER && !entry.is_owed) || !prepare_or_end(run, &entry))
            continue;
        find_own_obstacle(run, &entry, &earlier);
        if (run->driver != SG_RUNNER)
            sg_wait_for(&entry.own, SG_MAINTENANCE, "%s goes first",
                        sg_subject(run->guard, entry.kind, request->name));
        if (entry.is_owed)
            SG_ADD(run->guard, &owed, &request->name);
        SG_ADD(run->guard, &run->queue, &entry);
    }
    progress->owed = owed;
    return true;
}

/* It is in the queue until it is planned, and again if it was then not made. */
static void add_typed(struct sg_run *run)
{
    struct sg_typed *typed = &run->typed;
    struct sg_entry entry = {
        .request = {.name = typed->name}, .kind = typed->kind, .skips = typed->skips};

    if (typed->is_planned && typed->state == SG_NOT_MADE && run->progress.phase == SG_WAITING) {
        if (!typed->refusal.obstacle)
            sg_wait_for(&typed->refusal, SG_DOUBT, "systemd has not made it");
        sg_put_off(run, typed->kind, &typed->refusal, 0);
        typed->is_planned = false;
    }
    if (!typed->is_planned && !sg_find_unfinished(&run->progress.plan, typed->name))
        SG_ADD(run->guard, &run->queue, &entry);
}

/* What stops the whole node may end between two looks, and later maintenance must not overtake. */
static void find_waits(struct sg_run *run)
{
    const struct sg_entry *stopped = NULL;

    SG_EACH (entry, &run->queue) {
        sg_may_begin(run, entry);
        if (!sg_is_maintenance(entry->kind))
            continue;
        if (!entry->wait.obstacle && stopped && stopped->skips == entry->skips)
            entry->wait = stopped->wait;
        if (entry->wait.obstacle && !entry->own.obstacle)
            stopped = entry;
    }
}

bool sg_review_queue(struct sg_run *run, struct sg_wait *wait)
{
    run->queue = (struct sg_queue){0};
    if (!add_filed(run, &wait->cause))
        return sg_blocked(wait, SG_NO_STORAGE);
    if (run->typed.name)
        add_typed(run);
    find_waits(run);
    return true;
}

struct sg_choice sg_choose_all(struct sg_run *run, const struct sg_queue *queue)
{
    struct sg_choice all = {0};

    SG_EACH (entry, queue)
        SG_ADD(run->guard, &all, &entry);
    return all;
}

static int weight_of(const struct sg_entry *entry)
{
    return (entry->own.obstacle ? 0 : 2) + sg_obstacles[entry->wait.obstacle].is_fault;
}

const struct sg_entry *sg_find_leading(const struct sg_choice *choice)
{
    const struct sg_entry *leading = NULL;

    SG_EACH (entry, choice)
        if ((*entry)->wait.obstacle && (!leading || weight_of(*entry) > weight_of(leading)))
            leading = *entry;
    return leading;
}

void sg_sum_up(const struct sg_choice *choice, struct sg_wait *wait)
{
    const struct sg_entry *leading = sg_find_leading(choice);

    *wait = leading ? leading->wait : (struct sg_wait){0};
    SG_EACH (entry, choice) {
        sg_wake_at(wait, (*entry)->wait.until);
        sg_wake_at(wait, (*entry)->own.until);
    }
}

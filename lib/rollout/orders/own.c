#include "rollout/orders/own.h"

#include "runner/actions.h"
#include "runner/recovery.h"
#include "runner/wake.h"
#include "slurm/role.h"
#include "state/store.h"

struct stored {
    struct sg_own_orders orders;
};

// clang-format off
static const struct sg_schema order_schema = SG_SCHEMA(1, sg_own_order,
    SG_MEMBER(sg_own_order, SG_STRING, key),
    SG_WORD_MEMBER(sg_own_order, outcome, sg_outcome_words),
    SG_MEMBER(sg_own_order, SG_BOOL, is_reported),
    SG_MEMBER(sg_own_order, SG_BOOL, is_failure_reported),
    SG_MEMBER(sg_own_order, SG_BOOL, lacks_upgrade),
    SG_MEMBER(sg_own_order, SG_NAMES, requests),
    SG_MEMBER(sg_own_order, SG_STRING, boot_id),
    SG_MEMBER(sg_own_order, SG_NUMBER, filed_at),
    SG_MEMBER(sg_own_order, SG_NUMBER, begin_by),
    SG_MEMBER(sg_own_order, SG_NUMBER, by),
    SG_MEMBER(sg_own_order, SG_NUMBER, soak));

static const struct sg_schema schema = SG_SCHEMA(1, stored,
    SG_LIST_MEMBER(stored, orders, &order_schema));
// clang-format on

struct sg_own_orders sg_load_own_orders(struct slurmguard *guard)
{
    struct stored stored;

    sg_load(guard, sg_state_path(guard, "orders"), &schema, &stored);
    return stored.orders;
}

bool sg_save_own_orders(struct slurmguard *guard, const struct sg_own_orders *orders)
{
    return sg_save(guard, sg_state_path(guard, "orders"), &schema,
                   orders->count ? &(struct stored){*orders} : NULL, NULL);
}

void sg_forget_own_orders(struct slurmguard *guard)
{
    sg_save_own_orders(guard, &(struct sg_own_orders){0});
}

bool sg_has_started_since(struct slurmguard *guard, const char *unit, sg_usec time)
{
    struct sg_unit found;

    return sg_unit_read(guard, unit, &found, NULL) && found.state == SG_UNIT_RUNNING &&
           found.process_started_at >= time;
}

/* A goal of a later release is left to that. */
static bool is_understood(struct slurmguard *guard, const struct sg_marker *order)
{
    struct sg_names words = sg_split(guard, order->goal, " ");

    SG_EACH (word, &words)
        if (!sg_equal(*word, SG_GOAL_RESTART) && !sg_equal(*word, SG_GOAL_UPGRADE) &&
            !sg_equal(*word, SG_GOAL_REBOOT) && !sg_equal(*word, "and"))
            return false;
    return true;
}

static struct sg_own_order describe(const struct sg_reservations *list,
                                    const struct sg_marker *order)
{
    const struct sg_reservation *deadline = sg_find_deadline(list, order->key);
    struct sg_own_order own = {.key = order->key, .boot_id = "", .soak = order->soak * SG_SEC};
    int64_t skew = sg_wall_seconds() - list->now;

    if (order->due) {
        own.by = order->due + skew;
        own.begin_by = (deadline ? deadline->start : order->due - SG_ORDER_ROOM) + skew;
    }
    return own;
}

bool sg_find_what_is_owed(struct slurmguard *guard, const struct sg_reservations *list,
                          const struct sg_marker *order, struct sg_own_order *own, const char **why)
{
    /* At the latest: the controller's times are whole seconds. */
    sg_usec given_at = sg_own_time_of(list, order->since + 1);
    bool has_booted = sg_booted_at(guard) >= given_at;
    bool upgrades = sg_has_goal(guard, order, SG_GOAL_UPGRADE);
    bool reboots = sg_has_goal(guard, order, SG_GOAL_REBOOT);
    struct sg_fresh_boot fresh;
    struct sg_slurmd slurmd;

    *own = describe(list, order);
    if (!is_understood(guard, order) || !sg_slurmd_describe(guard, NULL, &slurmd, NULL))
        return false;
    /* The node has done the work and forgotten it, and would do so again and again. */
    if (has_booted && sg_load_fresh_boot(guard, &fresh) && (reboots || fresh.upgraded.count)) {
        own->outcome = upgrades && fresh.upgraded.count ? SG_DROPPED : SG_OWED;
        *why = "the node has booted a fresh image after the upgrade of packages, which is not "
               "repeated; put the updates into the image";
        return true;
    }
    reboots &= upgrades || !has_booted;

    const char *server = reboots && !sg_names_its_nodes(order) ? sg_find_slurm_server(guard) : NULL;

    if (server) {
        own->outcome = SG_DROPPED;
        *why = sg_text(guard, "%s runs on this host, so only an order with --nodes reboots it",
                       server);
        return true;
    }
    if (upgrades)
        sg_names_add(guard, &own->requests, SG_PACKAGES_NAME);
    if (reboots)
        sg_names_add(guard, &own->requests, SG_REBOOT_NAME);
    if (sg_has_goal(guard, order, SG_GOAL_RESTART) && !has_booted) {
        if (!*slurmd.unit)
            return false;
        if (!sg_has_started_since(guard, slurmd.unit, given_at))
            sg_names_add(guard, &own->requests, slurmd.unit);
    }
    own->outcome = own->requests.count ? SG_OWED : SG_NEEDLESS;
    return sg_pool_is_whole(guard, NULL);
}

bool sg_file_own_order(struct slurmguard *guard, struct sg_own_order *own)
{
    sg_usec filed_at = sg_now();
    struct sg_progress progress;

    if (!sg_progress_load(guard, &progress, NULL))
        return false;
    SG_EACH (name, &own->requests) {
        const struct sg_request *earlier = sg_load_request(guard, *name);
        bool was_typed = earlier && !earlier->if_stale;
        struct sg_error error;

        /* One that was typed keeps its origin, so that it outlasts a withdrawal. */
        if (!sg_request_file(guard, *name, false, was_typed ? earlier->origin : SG_ORDER_ORIGIN,
                             &error)) {
            sg_announce(guard, SG_EVENT_BLOCKED, *name,
                        sg_text(guard, "an order is not yet followed: %s", error.text));
            return false;
        }
        sg_announce(guard, SG_EVENT_REQUESTED, *name,
                    sg_text(guard, "%s is requested by " SG_ORDER_ORIGIN,
                            sg_subject(guard, sg_kind_of(*name), *name)));
    }
    own->boot_id = progress.boot_id;
    own->filed_at = filed_at;
    if (own->requests.count)
        sg_wake_runner(guard);
    return true;
}

bool sg_request_ordered_reboot(struct sg_run *run, struct sg_error *error)
{
    struct sg_own_orders orders = sg_load_own_orders(run->guard);
    bool has_upgraded = false, is_owed = false;

    SG_EACH (action, &run->progress.plan)
        has_upgraded |= action->kind == SG_PACKAGES && action->state == SG_ENDED;
    SG_EACH (own, &orders) {
        if (!has_upgraded || !sg_order_asks_for(own, SG_PACKAGES_NAME) ||
            !sg_order_asks_for(own, SG_REBOOT_NAME) ||
            sg_equal(own->boot_id, run->progress.boot_id))
            continue;
        own->boot_id = run->progress.boot_id;
        own->filed_at = sg_now();
        is_owed = true;
    }
    return !is_owed ||
           (sg_request_file(run->guard, SG_REBOOT_NAME, false, SG_ORDER_ORIGIN, error) &&
            (sg_save_own_orders(run->guard, &orders) || sg_fail(error, "cannot store the orders")));
}

const char *sg_own_order_behind(struct slurmguard *guard, const char *name)
{
    struct sg_own_orders orders = sg_load_own_orders(guard);
    const char *latest = NULL;
    struct sg_progress progress;

    SG_EACH (own, &orders)
        if (sg_order_asks_for(own, name) &&
            (sg_is_requested_by_hand(guard, name) || (sg_order_asks_for(own, SG_PACKAGES_NAME) &&
                                                      sg_progress_load(guard, &progress, NULL) &&
                                                      !sg_equal(own->boot_id, progress.boot_id))))
            latest = sg_text(guard, "order-%s", own->key);
    return latest;
}

/* For a request that is no longer pending. */
static bool was_met(struct slurmguard *guard, const struct sg_own_order *own, const char *name,
                    bool has_booted)
{
    switch (sg_kind_of(name)) {
    case SG_PACKAGES:
        return !own->lacks_upgrade;
    case SG_REBOOT:
        return has_booted;
    default:
        return has_booted || sg_has_started_since(guard, name, own->filed_at);
    }
}

static enum sg_outcome find_outcome(struct slurmguard *guard, const struct sg_own_order *own,
                                    const struct sg_progress *progress,
                                    const struct sg_requests *requests)
{
    bool has_booted = !sg_equal(own->boot_id, progress->boot_id);
    enum sg_outcome outcome = SG_MET;

    /* Only an open node has met an order: until then it may still fail. */
    if (progress->phase != SG_WAITING)
        return own->outcome;
    SG_EACH (name, &own->requests) {
        const struct sg_request *request = sg_find_request(requests, *name);

        if (request && !request->if_stale)
            return own->outcome;
        if (!was_met(guard, own, *name, has_booted))
            outcome = SG_DROPPED;
    }
    return outcome;
}

void sg_review_own_order(struct slurmguard *guard, struct sg_own_order *own)
{
    /* An administrator may yet do what a dropped request was for. */
    bool is_open = own->outcome == SG_OWED || (own->outcome == SG_DROPPED && own->requests.count);
    struct sg_progress progress;
    struct sg_requests requests;

    if (!is_open || !sg_progress_load(guard, &progress, NULL) ||
        !sg_requests_list(guard, &requests, NULL))
        return;

    const struct sg_request *upgrade = sg_find_request(&requests, SG_PACKAGES_NAME);

    /* A boot has cost the request its origin. Only if it installs something does a reboot follow.
     */
    if (sg_order_asks_for(own, SG_PACKAGES_NAME) && upgrade && upgrade->is_from_earlier_boot &&
        !upgrade->if_stale && progress.phase == SG_WAITING) {
        sg_request_file(guard, SG_PACKAGES_NAME, false, SG_ORDER_ORIGIN, NULL);
        return;
    }

    struct sg_ending ending;

    if (sg_names_has(&own->requests, SG_PACKAGES_NAME) &&
        sg_ending_load(guard, SG_PACKAGES_NAME, &ending) &&
        (!sg_equal(own->boot_id, progress.boot_id) || ending.at >= own->filed_at))
        own->lacks_upgrade = ending.result != SLURMGUARD_OK;

    enum sg_outcome outcome = find_outcome(guard, own, &progress, &requests);

    own->is_reported &= outcome == own->outcome;
    own->outcome = outcome;
}

/* How far an order has come, for `fleet` and `request --wait`. */
#include "rollout/orders/orders.h"

#include <syslog.h>

#include "rollout/orders/central.h"
#include "slurm/slurmd.h"

#define LONGEST_PAUSE (15 * SG_SEC)
/* If power saving has switched off all its nodes, nobody else sees that the order is met. */
#define TIDY_EVERY (5 * SG_MINUTE)

struct progress {
    const char *left, *dropped, *failed; /* host lists */
    size_t count, left_count;
};

static const char *list_closed_nodes(struct slurmguard *guard, const struct sg_reservations *list)
{
    struct sg_names nodes = {0};

    SG_EACH (fence, &list->fences)
        SG_ADD(guard, &nodes, &fence->nodes);
    return sg_join(guard, &nodes, ",");
}

static enum sg_answer find_progress(struct slurmguard *guard, const struct sg_reservations *list,
                                    const struct sg_marker *order, struct progress *progress,
                                    struct sg_error *error)
{
    const char *done = sg_reported_done(guard, list, order);
    struct sg_host_filter filters[] = {
        {order->nodes, SG_ALL_NODES, done, false},
        {sg_reported(guard, list, order, SG_DROPPED), SG_ALL_NODES, done, false},
        {sg_reported(guard, list, order, SG_STUCK), list_closed_nodes(guard, list), "", false},
        {order->nodes, SG_ALL_NODES, "", true},
        {order->nodes, SG_ALL_NODES, done, true}};
    struct sg_names found = {0};
    enum sg_answer answer =
        sg_ask(guard, list->address, SG_FILTER_HOSTS,
               &(struct sg_host_filters){.count = SG_COUNT(filters), .at = filters}, &found, error);

    if (answer != SG_ANSWER_DONE || found.count != SG_COUNT(filters))
        return answer ? answer : SG_ANSWER_FAILED;
    *progress = (struct progress){found.at[0], found.at[1], found.at[2],
                                  sg_split(guard, found.at[3], ",").count,
                                  sg_split(guard, found.at[4], ",").count};
    return SG_ANSWER_DONE;
}

static const char *describe(struct slurmguard *guard, const struct progress *progress)
{
    return sg_text(guard, "%zu of %zu done%s%s%s%s", progress->count - progress->left_count,
                   progress->count, *progress->failed ? "; failed on " : "",
                   sg_short_line(guard, progress->failed),
                   *progress->dropped ? "; cancelled, refused or undone on " : "",
                   sg_short_line(guard, progress->dropped));
}

enum sg_answer sg_show_orders(struct slurmguard *guard, const struct sg_reservations *list,
                              const char *nodes, struct slurmguard_fleet *fleet,
                              struct sg_error *error)
{
    struct SG_LIST_OF(const struct slurmguard_order *) shown = {0};
    struct sg_markers orders = sg_list_orders(guard, list);

    SG_EACH (order, &orders) {
        struct sg_host_filter filter = {.nodes = nodes, .within = order->nodes};
        struct slurmguard_order *one = sg_allocate(guard, sizeof(*one));
        struct progress progress;
        const char *concerned;
        enum sg_answer answer = sg_filter_nodes(guard, list->address, filter, &concerned, error);

        if (answer == SG_ANSWER_DONE && *concerned)
            answer = find_progress(guard, list, order, &progress, error);
        /* Whoever can make a reservation can make one whose nodes are no host list. */
        if (answer != SG_ANSWER_DONE && answer != SG_ANSWER_INVALID)
            return answer;
        if (answer != SG_ANSWER_DONE || !*concerned || !one)
            continue;
        *one = (struct slurmguard_order){.goal = sg_short_line(guard, order->goal),
                                         .scope = sg_short_line(guard, order->scope),
                                         .who = sg_short_line(guard, order->who),
                                         .since = order->since,
                                         .by = order->due,
                                         .node_count = progress.count,
                                         .done_count = progress.count - progress.left_count,
                                         .left = sg_line(guard, progress.left),
                                         .detail = describe(guard, &progress)};
        SG_ADD(guard, &shown, &one);
    }
    fleet->orders = shown.at;
    fleet->order_count = shown.count;
    return SG_ANSWER_DONE;
}

/* One call of sg_await_order(). */
struct watch {
    const char *key;
    char report[128]; /* the key of its own, which says how the order has ended; or "" */
    sg_usec tidy_at;
    struct sg_error line;
};

static const struct sg_marker *find_own_report(const struct sg_reservations *list,
                                               const struct watch *watch)
{
    SG_EACH (marker, &list->markers)
        if (marker->kind == SG_REPORT_MARKER && sg_equal(marker->key, watch->report))
            return marker;
    return NULL;
}

/* False while the order goes on. It leaves how that stands in `watch->line`. */
static bool has_ended(struct slurmguard *guard, const struct sg_reservations *list,
                      struct watch *watch, enum slurmguard_result *result)
{
    struct sg_markers orders = sg_list_orders(guard, list);
    const struct sg_marker *order = sg_find_order(&orders, watch->key);
    const struct sg_marker *own = find_own_report(list, watch);
    struct progress progress;

    if (!order) {
        bool is_met = own && own->state == SG_MARKED_PASSED;

        *result = is_met           ? SLURMGUARD_OK
                  : *watch->report ? SLURMGUARD_REFUSED
                                   : SLURMGUARD_CANNOT_TELL;
        sg_explain(&watch->line, "the order %s",
                   is_met           ? "is met"
                   : *watch->report ? "is withdrawn, or the controller has lost it"
                                    : "has ended before it could be followed");
        return true;
    }
    if (!own) {
        struct sg_marker report = sg_new_report(guard, order, SG_AWAITED, SG_ALL_NODES);

        if (sg_make_marker(guard, list->address, &report, NULL) == SG_ANSWER_DONE)
            SG_COPY(watch->report, report.key);
    } else if (sg_now() >= watch->tidy_at) {
        watch->tidy_at = sg_now() + TIDY_EVERY;
        sg_tidy_absent_nodes(guard, list, order, NULL);
    }
    if (find_progress(guard, list, order, &progress, &watch->line) != SG_ANSWER_DONE)
        return false;
    sg_explain(&watch->line, "%s%s%s", describe(guard, &progress), *progress.left ? "; left: " : "",
               sg_short_line(guard, progress.left));
    *result = *progress.failed ? SLURMGUARD_FAILED : SLURMGUARD_REFUSED;
    return *progress.failed || (*progress.left && sg_equal(progress.left, progress.dropped));
}

static void end_watch(struct slurmguard *guard, const struct watch *watch)
{
    struct sg_reservations list;

    sg_list_reservations(guard, sg_address_for_commands(guard), SG_PEEK_RESERVATIONS, &list, NULL);

    const struct sg_marker *own = find_own_report(&list, watch);

    if (own)
        sg_remove_reservation(guard, list.address, own->name, NULL);
}

enum slurmguard_result sg_await_order(struct slurmguard *guard, const char *key, sg_usec deadline)
{
    struct watch watch = {.key = key, .tidy_at = sg_now() + TIDY_EVERY};
    struct sg_error told = {""};
    enum slurmguard_result result = SLURMGUARD_REFUSED;

    for (uint64_t looks = 0;; looks++) {
        struct sg_reservations list;

        sg_begin_view(guard, (struct sg_pool){0});
        if (sg_list_reservations(guard, sg_address_for_commands(guard), SG_LIST_RESERVATIONS, &list,
                                 &watch.line) == SG_ANSWER_DONE &&
            has_ended(guard, &list, &watch, &result))
            break;
        if (sg_now() >= deadline) {
            sg_explain(&watch.line, "the order stands, and is not yet met: %s", watch.line.text);
            break;
        }
        if (!sg_equal(told.text, watch.line.text))
            sg_tell(guard, LOG_INFO, "waiting: %s", watch.line.text);
        told = watch.line;
        sg_disconnect(guard);
        sg_sleep(sg_min(sg_until(deadline), sg_min((1 + looks / 8) * SG_SEC, LONGEST_PAUSE)));
    }
    end_watch(guard, &watch);
    return sg_end_call(guard, result, "%s", watch.line.text);
}

/* request and cancel, with --nodes, --partition or --all. */
#include <inttypes.h>
#include <strings.h>
#include <syslog.h>

#include "config/duration.h"
#include "config/moment.h"
#include "rollout/orders/central.h"
#include "rollout/orders/orders.h"
#include "runner/announce.h"
#include "runner/feature.h"
#include "runner/fence.h"
#include "runner/slots.h"
#include "slurm/slurmd.h"

#define MOST_ORDERS 32
#define JOBS_SHOWN 20
/* In seconds. A node that never reports must not keep an order for good. */
#define ORDER_LASTS ((int64_t)90 * 24 * 3600)
#define FURTHEST_DEADLINE ((int64_t)60 * 24 * 3600)
/* After the deadline, a node that is late has only its own gap. */
#define DEADLINE_LASTS ((int64_t)1200)

static const char *goal_of(unsigned flags)
{
    if (flags & SLURMGUARD_PACKAGES)
        return flags & SLURMGUARD_REBOOT ? SG_GOAL_UPGRADE " and " SG_GOAL_REBOOT : SG_GOAL_UPGRADE;
    return flags & SLURMGUARD_REBOOT ? SG_GOAL_REBOOT : SG_GOAL_RESTART;
}

static bool check_selection(const char *nodes, const char *partition, unsigned flags,
                            struct sg_error *error)
{
    if (flags & ~(unsigned)(SLURMGUARD_PACKAGES | SLURMGUARD_REBOOT))
        return sg_fail(error, "an order takes no flags but those for packages and a reboot");
    return sg_check_selection(nodes, partition, error);
}

/* The words by which `cancel` finds an order again. */
static enum sg_answer find_scope(struct slurmguard *guard, const char *nodes, const char *partition,
                                 const char **scope, struct sg_error *error)
{
    if (nodes && strcasecmp(nodes, SG_ALL_NODES) != 0)
        return sg_filter_nodes(guard, sg_address_for_commands(guard),
                               (struct sg_host_filter){.nodes = nodes}, scope, error);
    *scope = nodes ? SG_SCOPE_ALL : sg_text(guard, SG_SCOPE_PARTITION "%s", partition);
    return SG_ANSWER_DONE;
}

static bool read_times(const char *by, const char *soak, unsigned flags, struct sg_marker *order,
                       struct sg_error *error)
{
    int64_t now = sg_wall_seconds();
    char date[SG_DATE_MAX];
    sg_usec length = 0;

    if (by && !sg_moment_parse_ahead(by, now, &order->due))
        return sg_fail(error, "expected " SG_AHEAD_HINT ", not \"%s\"", by);
    if (by && order->due <= now)
        return sg_fail(error, "the time for --by, %s, is in the past", sg_date(order->due, date));
    if (order->due > now + FURTHEST_DEADLINE)
        return sg_fail(error, "the time for --by, %s, is more than 60 days ahead",
                       sg_date(order->due, date));
    if (soak && (!sg_duration_parse(soak, &length) || length > 30 * SG_DAY))
        return sg_fail(error, "expected " SG_DURATION_HINT " of at most 30d, not \"%s\"", soak);
    if (soak && !flags)
        return sg_fail(error, "--soak needs --packages or --reboot, since a restart has no trial");
    order->soak = soak ? sg_max(length / SG_SEC, 1) : 0;
    return true;
}

/* A host in no partition is no compute node, and would never report. */
static enum sg_answer list_compute_nodes(struct slurmguard *guard, const struct sg_address *address,
                                         const char **nodes, struct sg_error *error)
{
    struct sg_partitions partitions = {0};
    struct sg_names parts = {0};
    enum sg_answer answer = sg_ask(guard, address, SG_LIST_PARTITIONS, NULL, &partitions, error);

    SG_EACH (partition, &partitions)
        SG_ADD(guard, &parts, &partition->nodes);
    *nodes = sg_join(guard, &parts, ",");
    return answer;
}

static enum sg_answer choose_nodes(struct slurmguard *guard, const struct sg_address *address,
                                   const struct sg_cluster *cluster, struct sg_marker *order,
                                   size_t *count, struct sg_error *error)
{
    struct sg_host_filter filter = {.nodes = sg_nodes_that_may_owe(guard, cluster, order),
                                    .names_each = true};
    const char *each = "";
    enum sg_answer answer = sg_equal(order->scope, SG_SCOPE_ALL)
                                ? list_compute_nodes(guard, address, &filter.within, error)
                                : SG_ANSWER_DONE;

    if (answer == SG_ANSWER_DONE)
        answer = sg_filter_nodes(guard, address, filter, &each, error);
    *count = sg_split(guard, each, ",").count;
    return answer ? answer
                  : sg_filter_nodes(guard, address, (struct sg_host_filter){.nodes = each},
                                    &order->nodes, error);
}

/* So many seconds before the deadline; but jobs keep at least half of the time until then. */
static int64_t time_before(const struct sg_marker *order, int64_t room)
{
    int64_t half = (order->due - sg_wall_seconds()) / 2;

    return order->due ? order->due - (half < room ? half : room) : 0;
}

/* For the nodes to take turns. It goes by this host's settings, as it cannot know theirs. */
static int64_t find_room(struct slurmguard *guard, const struct sg_address *address,
                         const struct sg_marker *order, size_t count)
{
    struct sg_limit limit = sg_settings(guard)->maintenance.max_concurrent;
    uint64_t slots = 0;

    if (!order->due || sg_has_goal(guard, order, SG_GOAL_RESTART))
        return SG_ORDER_ROOM;
    sg_resolve_limit(&(struct sg_run){.guard = guard}, address, limit, &slots, NULL);
    return (int64_t)(slots ? (count + slots - 1) / slots : 1) * (int64_t)SG_SLOT_TURN_SECONDS;
}

/* The updates may have passed the trial that the settings ask for, so that is only a warning. */
static bool check_soak(struct slurmguard *guard, const struct sg_marker *order, int64_t begin_by,
                       struct sg_error *error)
{
    int64_t left = begin_by - sg_wall_seconds();
    char date[SG_DATE_MAX];

    if ((int64_t)order->soak > left)
        return sg_fail(error,
                       "the soak would not end before %s, when the other nodes must begin; give a "
                       "shorter --soak or a later --by",
                       sg_date(begin_by, date));
    if (!order->soak && sg_has_goal(guard, order, SG_GOAL_UPGRADE) &&
        (int64_t)(sg_settings(guard)->maintenance.soak / SG_SEC) > left)
        sg_tell(guard, LOG_WARNING,
                "with this host's [maintenance] soak, an update that has not been tried makes the "
                "order late; --soak gives it a shorter one");
    return true;
}

/* The deadline first: an order without it would break its promise, and nodes may act at once. */
static enum sg_answer store(struct slurmguard *guard, const struct sg_address *address,
                            struct sg_marker *order, int64_t begin_by, struct sg_error *error)
{
    struct sg_reservations list;
    enum sg_answer answer =
        sg_list_reservations(guard, address, SG_LIST_RESERVATIONS, &list, error);

    if (answer != SG_ANSWER_DONE)
        return answer;
    if (sg_list_orders(guard, &list).count >= MOST_ORDERS) {
        sg_explain(error, "%d orders stand already, which is the limit", MOST_ORDERS);
        return SG_ANSWER_DENIED;
    }
    order->since = list.now;
    order->until = list.now + ORDER_LASTS;
    if (order->due)
        answer =
            sg_make_deadline(guard, address, order, begin_by, order->due + DEADLINE_LASTS, error);
    if (answer == SG_ANSWER_DONE)
        answer = sg_make_marker(guard, address, order, error);
    if (answer != SG_ANSWER_DONE &&
        sg_list_reservations(guard, address, SG_PEEK_RESERVATIONS, &list, NULL) == SG_ANSWER_DONE) {
        struct sg_markers orders = sg_list_orders(guard, &list);
        const struct sg_reservation *deadline = sg_find_deadline(&list, order->key);

        /* Only the reply may have been lost. */
        if (sg_find_order(&orders, order->key))
            return SG_ANSWER_DONE;
        if (deadline)
            sg_remove_reservation(guard, address, deadline->name, NULL);
    }
    return answer;
}

static void tell_late_jobs(struct slurmguard *guard, const struct sg_cluster *cluster)
{
    size_t late = 0, offers = 0;
    char date[SG_DATE_MAX];

    SG_EACH (job, &cluster->late_jobs) {
        struct slurmguard_job shown = sg_show_job(guard, job);

        if (*shown.offer)
            offers++;
        else if (++late <= JOBS_SHOWN)
            sg_tell(guard, LOG_INFO, "job %" PRIu64 " on %s may make it late: it %s%s%s%s", job->id,
                    sg_short_line(guard, sg_join(guard, &job->late_nodes, ",")),
                    job->end ? "may run until " : "has no known end",
                    job->end ? sg_date(job->end, date) : "",
                    *shown.offer_error ? ", and its offer to yield is of no use: " : "",
                    shown.offer_error);
    }
    if (late > JOBS_SHOWN)
        sg_tell(guard, LOG_INFO, "and so may %zu more jobs", late - JOBS_SHOWN);
    if (offers)
        sg_tell(guard, LOG_INFO, "%zu long %s offered to yield; fleet --by shows which", offers,
                offers == 1 ? "job has" : "jobs have");
}

/* The nodes would wait for good, and only they would say why. */
static void warn_of_missing_reboot_program(struct slurmguard *guard, const struct sg_marker *order)
{
    struct sg_site site;

    if (sg_has_goal(guard, order, SG_GOAL_REBOOT) &&
        !sg_ask(guard, sg_address_for_commands(guard), SG_READ_SITE, NULL, &site, NULL) &&
        !*site.reboot_program)
        sg_tell(guard, LOG_WARNING,
                "this host's slurm.conf sets no RebootProgram, and no node reboots without one");
}

static enum slurmguard_result confirm(struct slurmguard *guard, const struct sg_marker *order,
                                      size_t count, const struct sg_cluster *cluster)
{
    char date[SG_DATE_MAX];
    const char *text =
        sg_text(guard, "%s is given: it concerns %zu node%s%s%s", sg_name_order(guard, order),
                count, count == 1 ? "" : "s", order->due ? ", and is due by " : "",
                order->due ? sg_date(order->due, date) : "");

    sg_record(guard, SG_EVENT_REQUESTED, "", text);
    SG_FORMAT(guard->filed.name, SG_ORDER_PREFIX "%s", order->key);
    tell_late_jobs(guard, cluster);
    warn_of_missing_reboot_program(guard, order);
    return sg_end_call(guard, SLURMGUARD_OK, "%s; a node learns of it within ten minutes", text);
}

enum slurmguard_result slurmguard_request_nodes(struct slurmguard *guard, const char *nodes,
                                                const char *partition, unsigned flags,
                                                const char *who, const char *by, const char *soak)
{
    struct sg_marker order = {.kind = SG_ORDER_MARKER, .goal = goal_of(flags)};
    struct sg_cluster cluster = {0};
    struct sg_error error;
    size_t count = 0;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!check_selection(nodes, partition, flags, &error) ||
        !read_times(by, soak, flags, &order, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);
    order.who = sg_short_line(guard, who ? who : "root");
    order.key = sg_text(guard, "%08x", (unsigned)sg_random(UINT32_MAX));

    const struct sg_address *address = sg_address_for_commands(guard);
    struct sg_selection selection = {.nodes =
                                         nodes && strcasecmp(nodes, SG_ALL_NODES) != 0 ? nodes : "",
                                     .partition = partition ? partition : "",
                                     .by = time_before(&order, SG_LAST_TURN_SECONDS)};
    enum sg_answer answer = find_scope(guard, nodes, partition, &order.scope, &error);

    if (answer == SG_ANSWER_DONE)
        answer = sg_ask(guard, address, SG_ASK_CLUSTER, &selection, &cluster, &error);
    if (answer == SG_ANSWER_DONE)
        answer = choose_nodes(guard, address, &cluster, &order, &count, &error);
    if (answer == SG_ANSWER_DONE && cluster.nodes.count == 0)
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s has no nodes",
                           partition ? order.scope : "the cluster");
    if (answer == SG_ANSWER_DONE && count == 0)
        return sg_end_call(guard, SLURMGUARD_OK,
                           "no order is needed: these nodes are powered down or in no partition");
    if (answer != SG_ANSWER_DONE)
        return sg_end_call(guard, sg_result_of(answer), "%s", error.text);

    int64_t begin_by = time_before(&order, find_room(guard, address, &order, count));

    if (order.due && count > 1 && !check_soak(guard, &order, begin_by, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);
    answer = store(guard, address, &order, begin_by, &error);
    return answer ? sg_end_call(guard, sg_result_of(answer), "%s", error.text)
                  : confirm(guard, &order, count, &cluster);
}

static bool is_chosen(struct slurmguard *guard, const struct sg_marker *order, const char *scope,
                      unsigned flags)
{
    return (sg_equal(scope, SG_SCOPE_ALL) || sg_equal(scope, order->scope)) &&
           (!(flags & SLURMGUARD_PACKAGES) || sg_has_goal(guard, order, SG_GOAL_UPGRADE)) &&
           (!(flags & SLURMGUARD_REBOOT) || sg_has_goal(guard, order, SG_GOAL_REBOOT));
}

enum slurmguard_result slurmguard_cancel_nodes(struct slurmguard *guard, const char *nodes,
                                               const char *partition, unsigned flags)
{
    struct sg_names withdrawn = {0}, others = {0};
    struct sg_reservations list = {0};
    struct sg_error error;
    const char *scope;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!check_selection(nodes, partition, flags, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);

    enum sg_answer answer = find_scope(guard, nodes, partition, &scope, &error);

    if (answer == SG_ANSWER_DONE)
        answer = sg_list_reservations(guard, sg_address_for_commands(guard), SG_LIST_RESERVATIONS,
                                      &list, &error);

    struct sg_markers orders = sg_list_orders(guard, &list);

    SG_EACH (order, &orders) {
        bool is_withdrawn = is_chosen(guard, order, scope, flags);

        if (is_withdrawn && answer == SG_ANSWER_DONE)
            answer = sg_remove_order(guard, &list, order, false, &error);
        sg_names_add(guard, is_withdrawn ? &withdrawn : &others, sg_name_order(guard, order));
    }
    if (answer != SG_ANSWER_DONE)
        return sg_end_call(guard, sg_result_of(answer), "%s", error.text);
    if (orders.count == 0)
        return sg_end_call(guard, SLURMGUARD_OK, "no order stands");
    if (withdrawn.count == 0)
        return sg_end_call(guard, SLURMGUARD_REFUSED,
                           "no order was given with that selection; there is only %s",
                           sg_enumerate(guard, &others));

    const char *text =
        sg_text(guard, "%s %s withdrawn; what has begun on a node is finished",
                sg_enumerate(guard, &withdrawn), withdrawn.count == 1 ? "is" : "are");

    sg_record(guard, SG_EVENT_ENDED, "", text);
    return sg_end_call(guard, SLURMGUARD_OK, "%s", text);
}

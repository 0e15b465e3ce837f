#include "rollout/orders/central.h"

#include <string.h>

/* Whoever loses more races than this leaves the rest to the winners. */
#define TIDYING_ROUNDS 5
/* In seconds. `request --wait` removes its report, unless it was interrupted. */
#define LAST_WORD_LASTS 300
/* In seconds. Until so long before the reservation begins, what blocks a node may still pass. */
#define NEAR 3600

const char *const sg_outcome_words[] = {"owed",  "met",     "needless", "dropped",
                                        "stuck", "blocked", "awaited",  NULL};

static const char *both(struct slurmguard *guard, const char *nodes, const char *more)
{
    return sg_text(guard, "%s%s%s", nodes, *nodes && *more ? "," : "", more);
}

static struct sg_markers list_reports(struct slurmguard *guard, const struct sg_reservations *list,
                                      const char *key, enum sg_outcome outcome)
{
    const char *prefix = sg_text(guard, "%s.%s.", key, sg_outcome_words[outcome]);
    struct sg_markers reports = {0};

    SG_EACH (marker, &list->markers)
        if (marker->kind == SG_REPORT_MARKER && sg_starts_with(marker->key, prefix))
            SG_ADD(guard, &reports, marker);
    return reports;
}

const char *sg_reported(struct slurmguard *guard, const struct sg_reservations *list,
                        const struct sg_marker *order, enum sg_outcome outcome)
{
    struct sg_markers reports = list_reports(guard, list, order->key, outcome);
    const char *nodes = "";

    SG_EACH (report, &reports)
        nodes = both(guard, nodes, report->nodes);
    return nodes;
}

const char *sg_reported_done(struct slurmguard *guard, const struct sg_reservations *list,
                             const struct sg_marker *order)
{
    return both(guard, sg_reported(guard, list, order, SG_MET),
                sg_reported(guard, list, order, SG_NEEDLESS));
}

struct sg_markers sg_list_orders(struct slurmguard *guard, const struct sg_reservations *list)
{
    struct sg_markers orders = {0};

    SG_EACH (marker, &list->markers)
        if (marker->kind == SG_ORDER_MARKER && marker->goal && marker->scope)
            SG_ADD(guard, &orders, marker);
    SG_EACH (order, &orders)
        order->nodes = both(guard, order->nodes, sg_reported(guard, list, order, SG_OWED));
    return orders;
}

const struct sg_marker *sg_find_order(const struct sg_markers *orders, const char *key)
{
    SG_EACH (order, orders)
        if (sg_equal(order->key, key))
            return order;
    return NULL;
}

bool sg_has_goal(struct slurmguard *guard, const struct sg_marker *order, const char *word)
{
    struct sg_names words = sg_split(guard, order->goal, " ");

    return sg_names_has(&words, word);
}

bool sg_names_its_nodes(const struct sg_marker *order)
{
    return !sg_equal(order->scope, SG_SCOPE_ALL) &&
           !sg_starts_with(order->scope, SG_SCOPE_PARTITION);
}

const char *sg_name_order(struct slurmguard *guard, const struct sg_marker *order)
{
    return sg_text(guard, "the order for the %s of %s", sg_short_line(guard, order->goal),
                   sg_short_line(guard, order->scope));
}

struct sg_marker sg_new_report(struct slurmguard *guard, const struct sg_marker *order,
                               enum sg_outcome outcome, const char *nodes)
{
    return (struct sg_marker){.kind = SG_REPORT_MARKER,
                              .key = sg_text(guard, "%s.%s.%08x", order->key,
                                             sg_outcome_words[outcome],
                                             (unsigned)sg_random(UINT32_MAX)),
                              .nodes = nodes,
                              .until = order->until};
}

const char *sg_nodes_that_may_owe(struct slurmguard *guard, const struct sg_cluster *cluster,
                                  const struct sg_marker *order)
{
    bool upgrades = sg_has_goal(guard, order, SG_GOAL_UPGRADE);
    struct sg_names names = {0};

    SG_EACH (node, &cluster->nodes)
        if (upgrades || !node->is_powered_down)
            SG_ADD(guard, &names, &node->name);
    return sg_join(guard, &names, ",");
}

static enum sg_answer remove_reports(struct slurmguard *guard, const struct sg_reservations *list,
                                     const char *key, enum sg_outcome outcome,
                                     struct sg_error *error)
{
    struct sg_markers reports = list_reports(guard, list, key, outcome);
    enum sg_answer answer = SG_ANSWER_DONE;

    SG_EACH (report, &reports)
        answer = answer ? answer : sg_remove_reservation(guard, list->address, report->name, error);
    return answer;
}

static enum sg_answer remove_reports_of_nodes(struct slurmguard *guard,
                                              const struct sg_reservations *list, const char *key,
                                              struct sg_error *error)
{
    enum sg_answer answer = SG_ANSWER_DONE;

    for (enum sg_outcome outcome = 0; !answer && outcome < SG_AWAITED; outcome++)
        answer = remove_reports(guard, list, key, outcome, error);
    return answer;
}

void sg_remove_stray_reports(struct slurmguard *guard, const struct sg_reservations *list)
{
    struct sg_names seen = {0};

    SG_EACH (marker, &list->markers)
        if (marker->kind == SG_ORDER_MARKER)
            sg_names_add(guard, &seen, marker->key);
    SG_EACH (marker, &list->markers) {
        if (marker->kind != SG_REPORT_MARKER)
            continue;

        const char *key = sg_text(guard, "%.*s", (int)strcspn(marker->key, "."), marker->key);

        if (!sg_names_has(&seen, key) && sg_pool_is_whole(guard, NULL))
            remove_reports_of_nodes(guard, list, key, NULL);
        sg_names_add(guard, &seen, key);
    }
}

static enum sg_answer tell_those_who_wait(struct slurmguard *guard,
                                          const struct sg_reservations *list, const char *key,
                                          struct sg_error *error)
{
    struct sg_markers reports = list_reports(guard, list, key, SG_AWAITED);

    SG_EACH (report, &reports) {
        report->state = SG_MARKED_PASSED;
        report->until = list->now + LAST_WORD_LASTS;

        enum sg_answer answer = sg_change_marker(guard, list->address, report, report, error);

        if (answer != SG_ANSWER_DONE && answer != SG_ANSWER_INVALID)
            return answer;
    }
    return SG_ANSWER_DONE;
}

/* The reports last, or a node without stored files would do its work again. */
enum sg_answer sg_remove_order(struct slurmguard *guard, const struct sg_reservations *list,
                               const struct sg_marker *order, bool is_met, struct sg_error *error)
{
    const struct sg_reservation *deadline = sg_find_deadline(list, order->key);
    enum sg_answer answer =
        is_met ? tell_those_who_wait(guard, list, order->key, error) : SG_ANSWER_DONE;

    if (answer == SG_ANSWER_DONE && deadline)
        answer = sg_remove_reservation(guard, list->address, deadline->name, error);
    if (answer == SG_ANSWER_DONE)
        answer = sg_remove_reservation(guard, list->address, order->name, error);
    if (answer == SG_ANSWER_DONE && !is_met)
        answer = remove_reports(guard, list, order->key, SG_AWAITED, error);
    return answer ? answer : remove_reports_of_nodes(guard, list, order->key, error);
}

bool sg_is_deadline_near(const struct sg_reservations *list, const struct sg_reservation *deadline)
{
    return deadline && deadline->start <= list->now + NEAR;
}

/* `has_rewritten` is set if another node may have done so too, from an older list. */
static enum sg_answer shrink_deadline(struct slurmguard *guard, const struct sg_reservations *list,
                                      const struct sg_marker *order, bool *has_rewritten,
                                      struct sg_error *error)
{
    const struct sg_reservation *deadline = sg_find_deadline(list, order->key);

    if (!deadline)
        return SG_ANSWER_DONE;

    const char *ended = both(guard, sg_reported_done(guard, list, order),
                             both(guard, sg_reported(guard, list, order, SG_DROPPED),
                                  sg_reported(guard, list, order, SG_BLOCKED)));
    const char *freed, *kept;
    enum sg_answer answer = sg_filter_nodes(
        guard, list->address, (struct sg_host_filter){.nodes = deadline->nodes, .within = ended},
        &freed, error);

    if (answer != SG_ANSWER_DONE || !*freed)
        return answer;
    answer = sg_filter_nodes(guard, list->address,
                             (struct sg_host_filter){.nodes = deadline->nodes, .without = freed},
                             &kept, error);
    if (answer != SG_ANSWER_DONE)
        return answer;
    if (!*kept)
        return sg_remove_reservation(guard, list->address, deadline->name, error);
    *has_rewritten = true;
    answer = sg_shrink_deadline(guard, list, deadline, kept, error);
    return answer == SG_ANSWER_INVALID ? SG_ANSWER_DONE : answer;
}

static enum sg_answer tidy_once(struct slurmguard *guard, const struct sg_reservations *list,
                                const char *key, bool *has_rewritten, struct sg_error *error)
{
    struct sg_markers orders = sg_list_orders(guard, list);
    const struct sg_marker *order = sg_find_order(&orders, key);
    const char *left;

    if (!order)
        return remove_reports_of_nodes(guard, list, key, error);

    struct sg_host_filter filter = {.nodes = order->nodes,
                                    .without = sg_reported_done(guard, list, order)};
    enum sg_answer answer = sg_filter_nodes(guard, list->address, filter, &left, error);

    if (answer != SG_ANSWER_DONE)
        return answer;
    return *left ? shrink_deadline(guard, list, order, has_rewritten, error)
                 : sg_remove_order(guard, list, order, true, error);
}

/* A lost race can only put a node back into the deadline, and whoever writes last looks again. */
enum sg_answer sg_tidy_order(struct slurmguard *guard, const struct sg_reservations *list,
                             const char *key, struct sg_error *error)
{
    struct sg_reservations latest = *list;
    enum sg_answer answer = SG_ANSWER_DONE;

    for (int round = 0; answer == SG_ANSWER_DONE && round < TIDYING_ROUNDS; round++) {
        bool has_rewritten = false;

        answer = tidy_once(guard, &latest, key, &has_rewritten, error);
        if (answer != SG_ANSWER_DONE || !has_rewritten)
            break;
        answer = sg_list_reservations(guard, list->address, SG_LIST_RESERVATIONS, &latest, error);
    }
    return answer;
}

enum sg_answer sg_report_outcome(struct slurmguard *guard, const struct sg_reservations *list,
                                 const struct sg_marker *order, enum sg_outcome outcome,
                                 const char *nodes, struct sg_error *error)
{
    const struct sg_address *address = list->address;
    struct sg_marker report = sg_new_report(
        guard, order, outcome, both(guard, nodes, sg_reported(guard, list, order, outcome)));
    struct sg_reservations latest;
    enum sg_answer answer = sg_filter_nodes(
        guard, address, (struct sg_host_filter){.nodes = report.nodes}, &report.nodes, error);

    if (answer == SG_ANSWER_DONE)
        answer = sg_make_marker(guard, address, &report, error);
    if (answer == SG_ANSWER_DONE)
        answer = remove_reports(guard, list, order->key, outcome, error);
    /* Of the last two nodes, at least one then sees both reports. */
    if (answer == SG_ANSWER_DONE)
        answer = sg_list_reservations(guard, address, SG_LIST_RESERVATIONS, &latest, error);
    return answer ? answer : sg_tidy_order(guard, &latest, order->key, error);
}

/* They still owe an upgrade, but only a job can wake them for it. */
static enum sg_answer find_reserved_nodes_that_are_off(struct slurmguard *guard,
                                                       const struct sg_reservations *list,
                                                       const struct sg_marker *order,
                                                       const struct sg_cluster *cluster,
                                                       const char **off, struct sg_error *error)
{
    const struct sg_reservation *deadline = sg_find_deadline(list, order->key);
    struct sg_names names = {0};

    if (!sg_is_deadline_near(list, deadline))
        return SG_ANSWER_DONE;
    SG_EACH (node, &cluster->nodes)
        if (node->is_powered_down)
            SG_ADD(guard, &names, &node->name);
    return sg_filter_nodes(
        guard, list->address,
        (struct sg_host_filter){.nodes = sg_join(guard, &names, ","), .within = deadline->nodes},
        off, error);
}

enum sg_answer sg_tidy_absent_nodes(struct slurmguard *guard, const struct sg_reservations *list,
                                    const struct sg_marker *order, struct sg_error *error)
{
    struct sg_cluster cluster = {0};
    const char *absent, *off = "";
    enum sg_answer answer = sg_ask(guard, list->address, SG_ASK_CLUSTER,
                                   &(struct sg_selection){"", "", 0}, &cluster, error);
    struct sg_host_filter filter = {.nodes = order->nodes,
                                    .without = both(guard, sg_reported_done(guard, list, order),
                                                    sg_nodes_that_may_owe(guard, &cluster, order))};

    if (answer == SG_ANSWER_DONE)
        answer = sg_filter_nodes(guard, list->address, filter, &absent, error);
    if (answer == SG_ANSWER_DONE)
        answer = find_reserved_nodes_that_are_off(guard, list, order, &cluster, &off, error);
    if (answer != SG_ANSWER_DONE)
        return answer;
    if (*absent)
        return sg_report_outcome(guard, list, order, SG_NEEDLESS, absent, error);
    return *off ? sg_report_outcome(guard, list, order, SG_BLOCKED, off, error)
                : sg_tidy_order(guard, list, order->key, error);
}

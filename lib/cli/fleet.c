/* fleet, for people and for programs. Keys may be added, and never removed or changed. */
#include <inttypes.h>
#include <string.h>

#include "cli.h"

#define MARKERS_SHOWN 3
#define UPDATES_SHOWN 4

static void add_text_or_null(json_object *object, const char *key, const char *text)
{
    add_text(object, key, *text ? text : NULL);
}

static json_object *node_as_json(const struct slurmguard_node *node)
{
    json_object *object = json_object_new_object();

    add_text(object, "name", node->name);
    add_text(object, "state", node->state);
    add_number(object, "slurmd_started", node->slurmd_started, node->slurmd_started != 0);
    add_number(object, "booted", node->booted, node->booted != 0);
    add_text_or_null(object, "kernel", node->kernel);
    add_number(object, "free_by", node->free_by, node->free_by != 0);
    add_text(object, "detail", node->detail);
    add_text_or_null(object, "reservation", node->reservation);
    add_text_or_null(object, "pending", node->pending);
    add_number(object, "pending_since", node->pending_since, node->pending_since != 0);
    add_number(object, "reserved_from", node->reserved_from, node->reserved_from != 0);
    return object;
}

static json_object *job_as_json(const struct slurmguard_job *job)
{
    json_object *object = json_object_new_object();

    add_number(object, "job_id", (int64_t)job->job_id, true);
    add_number(object, "uid", (int64_t)job->uid, true);
    add_text(object, "user", user_name((uid_t)job->uid));
    add_number(object, "end", job->end, job->end != 0);
    add_text(object, "nodes", job->nodes);
    add_text_or_null(object, "offer", job->offer);
    add_text_or_null(object, "offer_error", job->offer_error);
    return object;
}

static json_object *updates_as_json(const char *const *updates, size_t count)
{
    json_object *list = json_object_new_array();

    for (size_t i = 0; i < count; i++)
        json_object_array_add(list, json_object_new_string(updates[i]));
    return list;
}

static json_object *markers_as_json(const struct slurmguard_marker *const *markers, size_t count)
{
    json_object *list = json_object_new_array();

    for (size_t i = 0; i < count; i++) {
        json_object *object = json_object_new_object();

        add_text(object, "nodes", markers[i]->nodes);
        add_text(object, "detail", markers[i]->detail);
        add_number(object, "since", markers[i]->since, true);
        add_number(object, "until", markers[i]->until, markers[i]->until != 0);
        if (markers[i]->update_count)
            json_object_object_add(object, "updates",
                                   updates_as_json(markers[i]->updates, markers[i]->update_count));
        json_object_array_add(list, object);
    }
    return list;
}

static json_object *orders_as_json(const struct slurmguard_fleet *fleet)
{
    json_object *list = json_object_new_array();

    for (size_t i = 0; i < fleet->order_count; i++) {
        const struct slurmguard_order *order = fleet->orders[i];
        json_object *object = json_object_new_object();

        add_text(object, "goal", order->goal);
        add_text(object, "scope", order->scope);
        add_text(object, "who", order->who);
        add_number(object, "since", order->since, true);
        add_number(object, "by", order->by, order->by != 0);
        add_number(object, "node_count", (int64_t)order->node_count, true);
        add_number(object, "done_count", (int64_t)order->done_count, true);
        add_text(object, "left", order->left);
        add_text(object, "detail", order->detail);
        json_object_array_add(list, object);
    }
    return list;
}

static json_object *time_limit_as_json(const struct slurmguard_time_limit *limit)
{
    json_object *object = json_object_new_object();

    add_number(object, "unlimited_count", (int64_t)limit->unlimited_count, true);
    add_number(object, "longest", limit->longest, true);
    add_number(object, "longest_count", (int64_t)limit->longest_count, true);
    return object;
}

static json_object *fleet_as_json(const struct slurmguard_fleet *fleet)
{
    json_object *root = json_object_new_object(), *nodes = json_object_new_array();
    json_object *jobs = json_object_new_array();

    for (size_t i = 0; i < fleet->node_count; i++)
        json_object_array_add(nodes, node_as_json(fleet->nodes[i]));
    for (size_t i = 0; i < fleet->job_count; i++)
        json_object_array_add(jobs, job_as_json(fleet->jobs[i]));
    add_number(root, "since", fleet->since, fleet->since != 0);
    add_text_or_null(root, "hidden", fleet->hidden);
    json_object_object_add(root, "nodes", nodes);
    add_number(root, "by", fleet->by, fleet->by != 0);
    json_object_object_add(root, "jobs", jobs);
    add_text_or_null(root, "maybe_late", fleet->maybe_late);
    json_object_object_add(root, "holds", markers_as_json(fleet->holds, fleet->hold_count));
    json_object_object_add(root, "trials", markers_as_json(fleet->trials, fleet->trial_count));
    json_object_object_add(root, "orders", orders_as_json(fleet));
    json_object_object_add(root, "time_limit",
                           fleet->time_limit ? time_limit_as_json(fleet->time_limit) : NULL);
    json_object_object_add(root, "rejected",
                           updates_as_json(fleet->rejected, fleet->rejected_count));
    return root;
}

/* No table: one long host list or reason would widen every row. */
static void print_groups(const struct slurmguard_fleet *fleet)
{
    char when[48];

    fputs("STATE    NODES  NODELIST", stdout);
    if (fleet->since)
        printf(" (compared with %s)", date(fleet->since, when));
    if (fleet->by)
        printf(" (not free by %s)", date(fleet->by, when));
    putchar('\n');
    for (size_t i = 0; i < fleet->group_count; i++) {
        const struct slurmguard_node_group *group = fleet->groups[i];

        printf("%-7s %6" PRIu64 "  %s", group->state, group->count, group->nodes);
        if (*group->detail)
            printf(" (%s)", group->detail);
        putchar('\n');
    }
}

static void print_slots(const struct slurmguard_fleet *fleet)
{
    const char *const holders[][2] = {{fleet->restart_slots, "restart"},
                                      {fleet->maintenance_slots, "maintenance"},
                                      {fleet->gaps, "gap"}};
    size_t printed = 0;

    for (size_t i = 0; i < sizeof(holders) / sizeof(holders[0]); i++)
        if (*holders[i][0])
            printf("%s%s (%s)", printed++ ? ", " : "Slots: ", holders[i][0], holders[i][1]);
    if (printed)
        putchar('\n');
}

static void print_updates(const struct slurmguard_marker *trial)
{
    for (size_t i = 0; i < trial->update_count && i < UPDATES_SHOWN; i++)
        printf("%s%s", i ? " " : " of ", trial->updates[i]);
    if (trial->update_count > UPDATES_SHOWN)
        printf(" and %zu more", trial->update_count - UPDATES_SHOWN);
}

static void print_markers(const char *label, const struct slurmguard_marker *const *markers,
                          size_t count)
{
    char when[48];

    for (size_t i = 0; i < count && i < MARKERS_SHOWN; i++) {
        printf("%s%s", i ? ", " : label, markers[i]->nodes);
        if (markers[i]->until)
            printf(" until %s", date(markers[i]->until, when));
        printf(" (%s)", markers[i]->detail);
        print_updates(markers[i]);
    }
    if (count > MARKERS_SHOWN)
        printf(" and %zu more; --json shows each", count - MARKERS_SHOWN);
    if (count)
        putchar('\n');
}

static void print_orders(const struct slurmguard_fleet *fleet)
{
    char when[48];

    for (size_t i = 0; i < fleet->order_count; i++) {
        const struct slurmguard_order *order = fleet->orders[i];

        printf("Order: %s of %s%s%s (from %s): %s; left: %.200s%s\n", order->goal, order->scope,
               order->by ? " by " : "", order->by ? date(order->by, when) : "", order->who,
               order->detail, order->left, strlen(order->left) > 200 ? "..." : "");
    }
}

/* False if no node in that state has a job. */
static bool print_free_by(const struct slurmguard_fleet *fleet, const char *state)
{
    uint64_t open_ended = 0;
    int64_t last = 0;
    char when[48];

    for (size_t i = 0; i < fleet->group_count; i++) {
        const struct slurmguard_node_group *group = fleet->groups[i];

        if (strcmp(group->state, state) != 0)
            continue;
        open_ended += group->open_ended;
        last = group->free_by > last ? group->free_by : last;
    }
    if (open_ended)
        printf("Free:  %" PRIu64 " %s %s a job with no known end%s%s\n", open_ended, state,
               open_ended == 1 ? "node has" : "nodes have",
               last ? "; the jobs on the others end by " : "", last ? date(last, when) : "");
    else if (last)
        printf("Free:  the last %s node by %s, if no further job starts on it\n", state,
               date(last, when));
    return open_ended || last;
}

static void print_time_limit(const struct slurmguard_time_limit *limit)
{
    int64_t minutes = limit->longest / 60;

    printf("Limit: %s job can start now", limit->unlimited_count || minutes ? "a" : "no");
    if (limit->unlimited_count)
        printf(" with any --time on %" PRIu64 " node%s%s", limit->unlimited_count,
               limit->unlimited_count == 1 ? "" : "s", minutes ? ", or" : "");
    if (minutes)
        printf(" with up to --time=%" PRId64 ":%02" PRId64 ":00 on %" PRIu64 " %snode%s",
               minutes / 60, minutes % 60, limit->longest_count,
               limit->unlimited_count ? "more " : "", limit->longest_count == 1 ? "" : "s");
    putchar('\n');
}

static void print_all(const struct slurmguard_fleet *fleet)
{
    print_groups(fleet);
    print_slots(fleet);
    /* Where nothing is published, the nodes that may be exposed are the unknown ones. */
    if (!print_free_by(fleet, "waiting"))
        print_free_by(fleet, "unknown");
    if (fleet->time_limit)
        print_time_limit(fleet->time_limit);
}

static void print_late(const struct slurmguard_fleet *fleet)
{
    char when[48];

    if (fleet->node_count) {
        print_groups(fleet);
        printf("\n%10s  %-12s  %-24s  %-6s  NODELIST\n", "JOB", "USER", "ENDS BY", "YIELDS");
    } else {
        printf("No waiting node has a job that may run beyond %s.\n", date(fleet->by, when));
    }
    for (size_t i = 0; i < fleet->job_count; i++) {
        const struct slurmguard_job *job = fleet->jobs[i];
        const char *user = user_name((uid_t)job->uid);

        printf("%10" PRIu64 "  %-12s  %-24s  %-6s  %s\n", job->job_id, user ? user : "-",
               job->end ? date(job->end, when) : "no known end", *job->offer ? job->offer : "no",
               job->nodes);
    }
    for (size_t i = 0; i < fleet->job_count; i++)
        if (*fleet->jobs[i]->offer_error)
            printf("Note:  job %" PRIu64 " cannot be asked to yield: %s\n", fleet->jobs[i]->job_id,
                   fleet->jobs[i]->offer_error);
    if (*fleet->maybe_late)
        printf("Note:  jobs may also run beyond that time on %s, whose state is unknown\n",
               fleet->maybe_late);
}

int do_fleet(struct slurmguard *guard, const struct arguments *arguments)
{
    struct slurmguard_fleet *fleet;
    enum slurmguard_result result = slurmguard_fleet_select(
        guard, arguments->words[0], arguments->partition, arguments->since, arguments->by, &fleet);

    if (result != SLURMGUARD_OK)
        return conclude(guard, (int)result);
    if (arguments->json) {
        print_json(fleet_as_json(fleet));
    } else {
        (fleet->by ? print_late : print_all)(fleet);
        print_orders(fleet);
        print_markers("Holds: ", fleet->holds, fleet->hold_count);
        print_markers("Trial: ", fleet->trials, fleet->trial_count);
        for (size_t i = 0; i < fleet->rejected_count; i++)
            printf("%s %s%s", i ? "" : "Rejected:", fleet->rejected[i],
                   i + 1 < fleet->rejected_count ? "" : "\n");
        if (fleet->advice)
            printf("Note:  %s\n", fleet->advice);
        if (*fleet->hidden)
            printf("Note:  %s\n", fleet->hidden);
    }
    slurmguard_fleet_free(fleet);
    return SLURMGUARD_OK;
}

/* Turns what the controller knows into the nodes, groups and jobs that `fleet` shows. */
#include "rollout/fleet/fleet.h"

#include <stdlib.h>
#include <string.h>

#include "runner/feature.h"

/* With a heading and the lines below them, the groups fill about half a screen. Holds and trials
 * take a line each from them. */
#define GROUPS 8

struct overview {
    struct slurmguard *guard;
    struct sg_fleet_nodes nodes, by_name;
    /* libslurm makes all the host lists at the end, in one call. */
    struct sg_host_filters host_lists;
    struct SG_LIST_OF(const char **) places;
};

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(struct sg_fleet_node *const *)left)->name,
                  (*(struct sg_fleet_node *const *)right)->name);
}

static struct sg_fleet_node *find_node(const struct overview *overview, const char *name)
{
    struct sg_fleet_node wanted = {.name = name}, *key = &wanted;

    if (overview->by_name.count == 0)
        return NULL;

    struct sg_fleet_node **found = (struct sg_fleet_node **)bsearch(
        (const void *)&key, (const void *)overview->by_name.at, overview->by_name.count,
        sizeof(struct sg_fleet_node *), compare_names);

    return found ? *found : NULL;
}

static void add_nodes(struct overview *overview, const struct sg_cluster *cluster)
{
    struct slurmguard *guard = overview->guard;
    struct sg_fleet_node *node = sg_allocate(guard, cluster->nodes.count * sizeof(*node));

    for (size_t i = 0; node && i < cluster->nodes.count; i++, node++) {
        const struct sg_cluster_node *known = &cluster->nodes.at[i];

        *node = (struct sg_fleet_node){.name = known->name,
                                       .kernel = known->kernel,
                                       .comment = known->comment,
                                       .reason = known->reason,
                                       .reservation = "",
                                       .slurmd_started = known->slurmd_started,
                                       .booted = known->booted,
                                       .jobs_end = known->jobs_end,
                                       .is_busy = known->is_busy,
                                       .has_endless_job = known->has_endless_job,
                                       .is_silent = known->is_silent,
                                       .is_powered_down = known->is_powered_down};
        SG_ADD(guard, &overview->nodes, &node);
        SG_ADD(guard, &overview->by_name, &node);
    }
    if (overview->by_name.count)
        qsort((void *)overview->by_name.at, overview->by_name.count, sizeof(struct sg_fleet_node *),
              compare_names);
}

static void add_reservation(struct overview *overview, const char *node_name, const char *name,
                            enum sg_reservation_kind kind, int64_t start)
{
    struct sg_fleet_node *node = find_node(overview, node_name);

    if (!node)
        return;
    if (start && (!node->reserved_from || start < node->reserved_from))
        node->reserved_from = start;
    node->has_fence |= kind == SG_PLAIN_FENCE || kind == SG_RESTART_SLOT;
    if (kind > node->reservation_kind) {
        node->reservation_kind = kind;
        node->reservation = name;
    }
}

static enum sg_answer add_gaps(struct overview *overview, const struct sg_reservations *list,
                               struct sg_error *error)
{
    struct sg_names members;
    enum sg_answer answer =
        sg_list_gap_members(overview->guard, list, SG_ALL_NODES, &members, error);

    for (size_t i = 0; i < members.count; i++) {
        const struct sg_reservation *gap = &list->gaps.at[i];
        struct sg_names nodes = sg_split(overview->guard, members.at[i], ",");

        SG_EACH (node, &nodes)
            if (gap->end >= list->now)
                add_reservation(overview, *node, gap->name,
                                gap->start > list->now ? SG_GAP_AHEAD : SG_GAP_BEGUN, gap->start);
    }
    return answer;
}

static void add_reservations(struct overview *overview, const struct sg_reservations *list)
{
    SG_EACH (fence, &list->fences)
        if (fence->end >= list->now)
            add_reservation(overview, fence->nodes, fence->name,
                            fence->number ? SG_RESTART_SLOT : SG_PLAIN_FENCE, fence->start);
    SG_EACH (marker, &list->markers)
        if (marker->kind == SG_SLOT_MARKER)
            add_reservation(overview, marker->nodes, marker->name, SG_MAINTENANCE_SLOT, 0);
}

static void want_host_list(struct overview *overview, const struct sg_fleet_nodes *nodes,
                           const char **place)
{
    struct sg_names names = {0};

    SG_EACH (node, nodes)
        SG_ADD(overview->guard, &names, &(*node)->name);

    struct sg_host_filter filter = {.nodes = sg_join(overview->guard, &names, ","),
                                    .within = SG_ALL_NODES};

    SG_ADD(overview->guard, &overview->host_lists, &filter);
    SG_ADD(overview->guard, &overview->places, &place);
}

static void want_holders(struct overview *overview, enum sg_reservation_kind first,
                         enum sg_reservation_kind last, const char **place)
{
    struct sg_fleet_nodes found = {0};

    SG_EACH (node, &overview->nodes)
        if ((*node)->reservation_kind >= first && (*node)->reservation_kind <= last)
            SG_ADD(overview->guard, &found, node);
    want_host_list(overview, &found, place);
}

static struct sg_fleet_nodes select_late(struct overview *overview, enum sg_node_state state,
                                         int64_t by)
{
    struct sg_fleet_nodes found = {0};

    SG_EACH (node, &overview->nodes)
        if ((*node)->state == state && sg_is_busy_after(*node, by))
            SG_ADD(overview->guard, &found, node);
    return found;
}

static int by_end(const void *left, const void *right)
{
    const struct slurmguard_job *a = *(const struct slurmguard_job *const *)left;
    const struct slurmguard_job *b = *(const struct slurmguard_job *const *)right;
    int64_t first = a->end ? a->end : INT64_MAX, second = b->end ? b->end : INT64_MAX;

    return first != second ? (first < second) - (first > second)
                           : (a->job_id > b->job_id) - (a->job_id < b->job_id);
}

static void keep_only_late(struct overview *overview, const struct sg_cluster *cluster,
                           struct slurmguard_fleet *fleet)
{
    struct SG_LIST_OF(const struct slurmguard_job *) jobs = {0};
    struct sg_fleet_nodes unknown = select_late(overview, SG_NODE_UNKNOWN, fleet->by);

    want_host_list(overview, &unknown, &fleet->maybe_late);
    overview->nodes = select_late(overview, SG_NODE_WAITING, fleet->by);
    SG_EACH (late, &cluster->late_jobs) {
        struct sg_fleet_nodes kept = {0};

        SG_EACH (name, &late->late_nodes) {
            struct sg_fleet_node *node = find_node(overview, *name);

            if (node && node->state == SG_NODE_WAITING)
                SG_ADD(overview->guard, &kept, &node);
        }

        struct slurmguard_job *job = kept.count ? sg_allocate(overview->guard, sizeof(*job)) : NULL;

        if (job) {
            *job = sg_show_job(overview->guard, late);
            want_host_list(overview, &kept, &job->nodes);
            SG_ADD(overview->guard, &jobs, &job);
        }
    }
    if (jobs.count)
        qsort((void *)jobs.at, jobs.count, sizeof(struct slurmguard_job *), by_end);
    fleet->jobs = jobs.at;
    fleet->job_count = jobs.count;
}

static size_t room_for_groups(const struct sg_reservations *list)
{
    bool has_hold = false, has_trial = false;

    SG_EACH (marker, &list->markers) {
        has_hold |= marker->kind == SG_HOLD_MARKER;
        has_trial |= marker->kind == SG_TRIAL_MARKER;
    }
    return GROUPS - (size_t)has_hold - (size_t)has_trial;
}

static void show_groups(struct overview *overview, const struct sg_reservations *list,
                        struct slurmguard_fleet *fleet)
{
    struct slurmguard *guard = overview->guard;
    struct SG_LIST_OF(const struct slurmguard_node_group *) shown = {0};
    struct sg_node_groups groups =
        sg_group_nodes(guard, &overview->nodes, room_for_groups(list), list->now);
    struct slurmguard_node_group *sum = sg_allocate(guard, groups.count * sizeof(*sum));

    for (size_t i = 0; sum && i < groups.count; i++, sum++) {
        const struct sg_node_group *group = &groups.at[i];

        *sum = (struct slurmguard_node_group){.detail = group->detail, .count = group->nodes.count};
        SG_EACH (node, &group->nodes) {
            int64_t free_by = sg_free_by(*node);

            sum->state = sg_node_states[(*node)->state];
            sum->open_ended += (*node)->is_busy && !free_by;
            if (free_by > sum->free_by)
                sum->free_by = free_by;
        }
        want_host_list(overview, &group->nodes, &sum->nodes);
        SG_ADD(guard, &shown, &sum);
    }
    fleet->groups = shown.at;
    fleet->group_count = shown.count;
}

static void show_each_node(struct overview *overview, struct slurmguard_fleet *fleet)
{
    struct SG_LIST_OF(const struct slurmguard_node *) shown = {0};
    struct slurmguard_node *one =
        sg_allocate(overview->guard, overview->nodes.count * sizeof(*one));

    for (size_t i = 0; one && i < overview->nodes.count; i++, one++) {
        const struct sg_fleet_node *node = overview->nodes.at[i];

        *one = (struct slurmguard_node){.name = node->name,
                                        .state = sg_node_states[node->state],
                                        .detail = node->detail,
                                        .kernel = node->kernel,
                                        .reservation = node->reservation,
                                        .slurmd_started = node->slurmd_started,
                                        .booted = node->booted,
                                        .free_by = sg_free_by(node),
                                        .pending = node->pending,
                                        .pending_since = node->pending_since,
                                        .reserved_from = node->reserved_from};
        SG_ADD(overview->guard, &shown, &one);
    }
    fleet->nodes = shown.at;
    fleet->node_count = shown.count;
}

static const char *describe_hidden(struct slurmguard *guard, const struct sg_cluster *cluster)
{
    static const char jobs[] = "jobs, so only root and SlurmUser see when nodes will be free";
    static const char reservations[] =
        "reservations, so closed nodes, slots, holds and trials may be missing";
    bool both = cluster->jobs_are_hidden && cluster->reservations_may_be_hidden;

    if (!cluster->jobs_are_hidden && !cluster->reservations_may_be_hidden)
        return "";
    return sg_text(guard, "PrivateData hides %s%s%s",
                   cluster->jobs_are_hidden ? jobs : reservations, both ? "; it also hides " : "",
                   both ? reservations : "");
}

enum sg_answer sg_show_nodes(struct slurmguard *guard, const struct sg_cluster *cluster,
                             const struct sg_reservations *list, struct slurmguard_fleet *fleet,
                             const char **all, struct sg_error *error)
{
    struct overview overview = {.guard = guard};
    struct sg_reservations deadlines = *list;
    struct sg_names host_lists = {0};

    if (fleet->by && cluster->jobs_are_hidden) {
        sg_explain(error, "Slurm hides other users' jobs (PrivateData=jobs), so only root and "
                          "SlurmUser can tell which nodes are late");
        return SG_ANSWER_DENIED;
    }
    fleet->hidden = describe_hidden(guard, cluster);
    fleet->maybe_late = "";
    add_nodes(&overview, cluster);
    /* To a job, the deadline of an order is one more gap. */
    deadlines.gaps = list->deadlines;
    if (add_gaps(&overview, list, error) || add_gaps(&overview, &deadlines, error))
        return SG_ANSWER_FAILED;
    add_reservations(&overview, list);
    fleet->time_limit = sg_find_time_limit(guard, &overview.nodes, list->now);
    SG_EACH (node, &overview.nodes)
        sg_find_node_state(guard, *node, fleet->since, list->now);
    want_host_list(&overview, &overview.nodes, all);
    if (fleet->by)
        keep_only_late(&overview, cluster, fleet);
    want_holders(&overview, SG_RESTART_SLOT, SG_RESTART_SLOT, &fleet->restart_slots);
    want_holders(&overview, SG_MAINTENANCE_SLOT, SG_MAINTENANCE_SLOT, &fleet->maintenance_slots);
    want_holders(&overview, SG_GAP_AHEAD, SG_GAP_BEGUN, &fleet->gaps);
    show_groups(&overview, list, fleet);
    show_each_node(&overview, fleet);

    enum sg_answer answer =
        sg_ask(guard, list->address, SG_FILTER_HOSTS, &overview.host_lists, &host_lists, error);

    for (size_t i = 0; i < host_lists.count && i < overview.places.count; i++)
        *overview.places.at[i] = host_lists.at[i];
    return answer;
}

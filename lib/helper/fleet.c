/* The operation "fleet". Its summary is made here because host lists need libslurm. */
#include <stdlib.h>
#include <string.h>

#include "helper/cluster.h"
#include "helper/operations.h"
#include "rollout/trials/trial.h"

/* With a heading and three lines below them, the groups fill half a screen. Holds and
 * trials take a line each from them. */
#define GROUPS 8

static const char *host_list(const struct sg_fleet_nodes *nodes)
{
    void *hosts = slurm_hostlist_create(NULL);
    size_t size = 1;

    SG_EACH (node, nodes) {
        slurm_hostlist_push_host(hosts, (*node)->name);
        size += strlen((*node)->name) + strlen("[],");
    }
    slurm_hostlist_uniq(hosts);

    char *text = sg_allocate(memory, size);

    if (text)
        slurm_hostlist_ranged_string(hosts, size, text);
    return text;
}

static const char *holders(const struct cluster *cluster, enum sg_reservation_kind first,
                           enum sg_reservation_kind last)
{
    struct sg_fleet_nodes found = {0};

    SG_EACH (node, &cluster->nodes)
        if ((*node)->reservation_kind >= first && (*node)->reservation_kind <= last)
            SG_ADD(memory, &found, node);
    return host_list(&found);
}

static struct slurmguard_node_group sum_up(const struct sg_node_group *group)
{
    struct slurmguard_node_group sum = {
        .detail = group->detail, .nodes = host_list(&group->nodes), .count = group->nodes.count};

    SG_EACH (node, &group->nodes) {
        int64_t free_by = sg_free_by(*node);

        sum.state = sg_node_states[(*node)->state];
        sum.open_ended += (*node)->is_busy && !free_by;
        if (free_by > sum.free_by)
            sum.free_by = free_by;
    }
    return sum;
}

static const char *describe_hidden(const struct cluster *cluster)
{
    static const char jobs[] = "jobs, so only root and SlurmUser see when nodes will be free";
    static const char reservations[] =
        "reservations, so closed nodes, slots, holds and trials may be missing";
    bool both = cluster->jobs_are_hidden && cluster->reservations_may_be_hidden;

    if (!cluster->jobs_are_hidden && !cluster->reservations_may_be_hidden)
        return "";
    return sg_text(memory, "PrivateData hides %s%s%s",
                   cluster->jobs_are_hidden ? jobs : reservations, both ? "; it also hides " : "",
                   both ? reservations : "");
}

static void add_trials(const struct cluster *cluster, enum sg_trial_state state,
                       struct sg_fleet_summary *summary)
{
    SG_EACH (trial, &cluster->trials) {
        if (trial->state != state)
            continue;

        struct slurmguard_marker shown = {
            sg_line(memory, trial->nodes),
            sg_text(memory, "%s: %s", sg_name_in_key(memory, trial->key), sg_trial_states[state]),
            trial->since, state == SG_TRIAL_SOAKING ? sg_trial_end(trial) : 0};

        SG_ADD(memory, &summary->trials, &shown);
    }
}

static void add_markers(const struct cluster *cluster, struct sg_fleet_summary *summary)
{
    SG_EACH (hold, &cluster->holds) {
        const struct sg_marker *marker = &hold->marker;
        const char *detail = sg_text(memory, "by %s%s%s", sg_name_in_key(memory, marker->key),
                                     *marker->comment ? ": " : "", marker->comment);

        SG_ADD(memory, &summary->holds,
               &((struct slurmguard_marker){host_list(&hold->nodes), sg_short_line(memory, detail),
                                            marker->since, marker->until}));
    }
    /* Failures first, since the text shows only a few. */
    add_trials(cluster, SG_TRIAL_FAILED, summary);
    add_trials(cluster, SG_TRIAL_BEGUN, summary);
    add_trials(cluster, SG_TRIAL_SOAKING, summary);
}

static struct sg_fleet_nodes select_late(const struct sg_fleet_nodes *nodes,
                                         enum sg_node_state state, int64_t by)
{
    struct sg_fleet_nodes found = {0};

    SG_EACH (node, nodes)
        if ((*node)->state == state && sg_is_busy_after(*node, by))
            SG_ADD(memory, &found, node);
    return found;
}

static int by_end(const void *left, const void *right)
{
    const struct slurmguard_job *a = left, *b = right;
    int64_t first = a->end ? a->end : INT64_MAX, second = b->end ? b->end : INT64_MAX;

    return first != second ? (first < second) - (first > second)
                           : (a->job_id > b->job_id) - (a->job_id < b->job_id);
}

static void keep_only_late(struct cluster *cluster, int64_t by, struct sg_fleet_summary *summary)
{
    struct sg_fleet_nodes unknown = select_late(&cluster->nodes, SG_NODE_UNKNOWN, by);

    summary->maybe_late = host_list(&unknown);
    cluster->nodes = select_late(&cluster->nodes, SG_NODE_WAITING, by);
    SG_EACH (job, &cluster->late_jobs) {
        struct sg_fleet_nodes kept = select_late(&job->nodes, SG_NODE_WAITING, by);

        if (kept.count)
            SG_ADD(memory, &summary->jobs,
                   &((struct slurmguard_job){job->id, job->uid, job->end, host_list(&kept)}));
    }
    if (summary->jobs.count)
        qsort(summary->jobs.at, summary->jobs.count, sizeof(*summary->jobs.at), by_end);
}

int describe_fleet(char *node, char **arguments)
{
    struct selection wanted = {node, arguments[2], strtoll(arguments[1], NULL, 10)};
    int64_t since = strtoll(arguments[0], NULL, 10);
    struct sg_fleet_summary summary = {0};
    struct cluster cluster;
    int status = load_cluster(&wanted, &cluster);

    if (status)
        return status;
    if (wanted.by && cluster.jobs_are_hidden)
        return complain(SG_ANSWER_DENIED, "Slurm hides other users' jobs (PrivateData=jobs), so "
                                          "only root and SlurmUser can tell which nodes are late");
    SG_EACH (one, &cluster.nodes)
        sg_find_node_state(memory, *one, since, cluster.now);
    if (wanted.by)
        keep_only_late(&cluster, wanted.by, &summary);
    summary.node_count = cluster.nodes.count;
    summary.restart_slots = holders(&cluster, SG_RESTART_SLOT, SG_RESTART_SLOT);
    summary.maintenance_slots = holders(&cluster, SG_MAINTENANCE_SLOT, SG_MAINTENANCE_SLOT);
    summary.gaps = holders(&cluster, SG_GAP_AHEAD, SG_GAP_BEGUN);
    summary.hidden = describe_hidden(&cluster);
    add_markers(&cluster, &summary);

    size_t room = GROUPS - (size_t)(summary.holds.count > 0) - (size_t)(summary.trials.count > 0);
    struct sg_node_groups groups = sg_group_nodes(memory, &cluster.nodes, room, cluster.now);

    SG_EACH (group, &groups) {
        struct slurmguard_node_group sum = sum_up(group);

        SG_ADD(memory, &summary.groups, &sum);
    }
    if (!sg_pool_is_whole(memory, NULL))
        return complain(SG_ANSWER_FAILED, "out of memory");
    return sg_fleet_write(memory, stdout, &summary, &cluster.nodes) ? SG_ANSWER_DONE : EXIT_FAILURE;
}

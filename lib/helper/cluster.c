#include "helper/cluster.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "helper/markers.h"

#define REFUSES "the controller refuses to answer"

/* Nodes are found by a hash table, since slurm_hostlist_find() walks through the whole list. */
struct known_node {
    struct sg_fleet_node node;
    bool is_listed, is_in_partition;
};

static bool is_wanted(const struct known_node *known)
{
    return known->is_listed && known->is_in_partition;
}

/* Takes names off `hosts` up to that of a known node. At the end it frees the list. */
static struct known_node *next_node(void *hosts, const char **unknown)
{
    for (char *name; hosts && (name = slurm_hostlist_shift(hosts));) {
        const ENTRY *found = hsearch((ENTRY){.key = name}, FIND);

        if (!found && unknown) {
            *unknown = name;
            break;
        }
        free(name);
        if (found)
            return found->data;
    }
    if (hosts)
        slurm_hostlist_destroy(hosts);
    return NULL;
}

/* Of "Linux 6.1.0-40-amd64 #1 SMP ...", as uname -r gives it. */
static const char *kernel_release(char *system)
{
    char *release = sg_column(system ? system : "", 1), *end = strchr(release, ' ');

    if (end)
        *end = '\0';
    sg_make_line(release);
    return release;
}

static struct sg_fleet_node describe(const node_info_t *info)
{
    uint32_t state = info->node_state, base = state & NODE_STATE_BASE;

    sg_make_line(info->name);
    return (struct sg_fleet_node){
        .name = info->name,
        .kernel = kernel_release(info->os),
        .comment = info->comment ? info->comment : "",
        .reason = info->reason ? info->reason : "",
        .reservation = "",
        .slurmd_started = info->slurmd_start_time,
        .booted = info->boot_time,
        .is_busy = base == NODE_STATE_ALLOCATED || base == NODE_STATE_MIXED,
        .is_silent = state & NODE_STATE_NO_RESPOND,
        .is_powered_down = state & NODE_STATE_POWERED_DOWN,
    };
}

static int load_partition(const char *name, void **hosts)
{
    const partition_info_t *partition = find_partition(list_partitions(), name);

    if (!partition)
        return complain(SG_ANSWER_INVALID, "the controller shows no partition \"%s\"", name);
    *hosts = slurm_hostlist_create(partition->nodes);
    return SG_ANSWER_DONE;
}

/* Either host list is NULL for all nodes. */
static int load_nodes(void *listed, void *partition, struct cluster *cluster)
{
    node_info_msg_t *all = NULL;
    const char *unknown = NULL;

    if (slurm_load_node(0, &all, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS || !all)
        return errno == ESLURM_ACCESS_DENIED
                   ? complain(SG_ANSWER_DENIED, "Slurm hides its nodes from this user "
                                                "(PrivateData=nodes); ask as root or an operator")
                   : controller_failed(REFUSES);

    struct known_node *nodes = sg_allocate(memory, all->record_count * sizeof(*nodes));

    if (!nodes || !hcreate(2 * (size_t)all->record_count + 1))
        return complain(SG_ANSWER_FAILED, "out of memory");
    for (uint32_t i = 0; i < all->record_count; i++) {
        /* A node that is deleted, or only planned for the future, leaves a record with no name. */
        if (!all->node_array[i].name)
            continue;
        nodes[i] = (struct known_node){describe(&all->node_array[i]), !listed, !partition};
        hsearch((ENTRY){all->node_array[i].name, &nodes[i]}, ENTER);
    }
    for (struct known_node *known; (known = next_node(partition, NULL));)
        known->is_in_partition = true;
    for (struct known_node *known; (known = next_node(listed, &unknown));)
        known->is_listed = true;
    if (unknown)
        return complain(SG_ANSWER_INVALID, "the controller shows no node \"%s\"", unknown);
    for (uint32_t i = 0; i < all->record_count; i++)
        if (is_wanted(&nodes[i]))
            SG_ADD(memory, &cluster->nodes, &(struct sg_fleet_node *){&nodes[i].node});
    cluster->now = all->last_update;
    return SG_ANSWER_DONE;
}

/* The controller does not say that it has left something out. */
static bool is_private(uint16_t what)
{
    return configuration()->private_data & what && getuid() != 0 &&
           getuid() != configuration()->slurm_user_id;
}

static enum sg_reservation_kind kind_of(const reserve_info_t *reservation, time_t now)
{
    struct sg_marker marker;

    if (read_marker(reservation, &marker))
        return marker.kind == SG_SLOT_MARKER && !has_expired(&marker, now) ? SG_MAINTENANCE_SLOT
                                                                           : SG_UNRESERVED;
    if (reservation->end_time < now)
        return SG_UNRESERVED;
    if (sg_starts_with(reservation->name, GAP))
        return reservation->start_time > now ? SG_GAP_AHEAD : SG_GAP_BEGUN;
    if (sg_starts_with(reservation->name, SLOT))
        return SG_RESTART_SLOT;
    if (sg_starts_with(reservation->name, MAINTENANCE))
        return SG_MAINTENANCE_SLOT;
    return sg_starts_with(reservation->name, FENCE) ? SG_PLAIN_FENCE : SG_UNRESERVED;
}

static void add_hold(const struct sg_marker *marker, struct cluster *cluster)
{
    bool is_of_all = sg_equal(marker->nodes, SG_ALL_NODES);
    struct central_hold hold = {*marker, is_of_all ? cluster->nodes : (struct sg_fleet_nodes){0}};
    void *hosts = is_of_all ? NULL : slurm_hostlist_create(marker->nodes);

    for (struct known_node *known; (known = next_node(hosts, NULL));)
        if (is_wanted(known))
            SG_ADD(memory, &hold.nodes, &(struct sg_fleet_node *){&known->node});
    if (hold.nodes.count)
        SG_ADD(memory, &cluster->holds, &hold);
}

static int load_reservations(struct cluster *cluster)
{
    reserve_info_msg_t *all = NULL;

    if (slurm_load_reservations(0, &all) != SLURM_SUCCESS || !all)
        return controller_failed(REFUSES);
    cluster->reservations_may_be_hidden = is_private(PRIVATE_DATA_RESERVATIONS);
    for (uint32_t i = 0; i < all->record_count; i++) {
        const reserve_info_t *one = &all->reservation_array[i];
        enum sg_reservation_kind kind = kind_of(one, all->last_update);
        void *hosts = kind && one->node_list ? slurm_hostlist_create(one->node_list) : NULL;

        for (struct known_node *known; (known = next_node(hosts, NULL));) {
            known->node.has_fence |= kind >= SG_PLAIN_FENCE && one->start_time <= all->last_update;
            if (kind > known->node.reservation_kind) {
                known->node.reservation_kind = kind;
                known->node.reservation = sg_line(memory, one->name);
            }
        }
    }

    struct sg_markers markers = live_markers(all);

    SG_EACH (marker, &markers) {
        if (marker->kind == SG_HOLD_MARKER)
            add_hold(marker, cluster);
        else if (marker->kind == SG_TRIAL_MARKER)
            SG_ADD(memory, &cluster->trials, marker);
    }
    return SG_ANSWER_DONE;
}

static void add_job(const slurm_job_info_t *job, int64_t by, struct cluster *cluster)
{
    uint32_t state = job->job_state & JOB_STATE_BASE;

    if ((state != JOB_RUNNING && state != JOB_SUSPENDED) || !job->nodes)
        return;

    void *hosts = slurm_hostlist_create(job->nodes);
    bool is_endless = state == JOB_SUSPENDED || job->time_limit == INFINITE;
    struct running_job running = {JOB_ID(job), job->user_id, is_endless ? 0 : job->end_time, {0}};

    for (struct known_node *known; (known = next_node(hosts, NULL));) {
        known->node.is_busy = true;
        known->node.has_endless_job |= is_endless;
        if (job->end_time > known->node.jobs_end)
            known->node.jobs_end = job->end_time;
        if (by && (is_endless || job->end_time > by) && is_wanted(known))
            SG_ADD(memory, &running.nodes, &(struct sg_fleet_node *){&known->node});
    }
    if (running.nodes.count)
        SG_ADD(memory, &cluster->late_jobs, &running);
}

static int load_jobs(int64_t by, struct cluster *cluster)
{
    job_info_msg_t *all = NULL;
    bool is_any_busy = false;

    SG_EACH (node, &cluster->nodes)
        is_any_busy |= (*node)->is_busy;
    /* A user's own jobs alone would promise too early a time. */
    cluster->jobs_are_hidden = is_any_busy && is_private(PRIVATE_DATA_JOBS);
    if (!is_any_busy || cluster->jobs_are_hidden)
        return SG_ANSWER_DONE;
    if (slurm_load_jobs(0, &all, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS || !all)
        return controller_failed(REFUSES);
    for (uint32_t i = 0; i < all->record_count; i++)
        add_job(&all->job_array[i], by, cluster);
    return SG_ANSWER_DONE;
}

static int complain_of_no_node(const struct selection *wanted)
{
    if (!*wanted->partition)
        return complain(SG_ANSWER_INVALID,
                        "expected a list of nodes such as n[1-8],n12, not \"%s\"", wanted->nodes);
    return complain(SG_ANSWER_INVALID, "the partition %s has no node%s%s", wanted->partition,
                    *wanted->nodes ? " of " : "", wanted->nodes);
}

int load_cluster(const struct selection *wanted, struct cluster *cluster)
{
    void *listed = *wanted->nodes ? slurm_hostlist_create(wanted->nodes) : NULL, *partition = NULL;

    *cluster = (struct cluster){0};
    if (*wanted->nodes && (!listed || slurm_hostlist_count(listed) == 0))
        return complain_of_no_node(&(struct selection){wanted->nodes, "", 0});

    int status = *wanted->partition ? load_partition(wanted->partition, &partition) : 0;

    if (!status)
        status = load_nodes(listed, partition, cluster);
    if (!status && cluster->nodes.count == 0 && (*wanted->nodes || *wanted->partition))
        return complain_of_no_node(wanted);
    if (!status)
        status = load_reservations(cluster);
    return status ? status : load_jobs(wanted->by, cluster);
}

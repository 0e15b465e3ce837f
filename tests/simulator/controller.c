/* libslurm's calls about the configuration, nodes, jobs and slurmd. Host lists are the real ones.
 */
#include "world.h"

#include <errno.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#define CPUS 64
#define RESUME_TIMEOUT (world.resume_timeout ? world.resume_timeout : 10 * SG_MINUTE)
#define SITE_REASON "bad memory"

bool travel(enum fault fault)
{
    struct node *node = current->node;
    bool is_slow = strikes(node, CONTROLLER_SLOW, EVERYTHING);

    world.requests += fault == CONTROLLER_AWAY;
    if (world.interfere)
        world.interfere(node, "a message to the controller");
    if (is_slow)
        hinder_renewal(node, 15 * SG_SEC);
    work_for(is_slow ? dice(8) * SG_SEC : SG_MSEC);
    if (!call_fails(fault))
        return true;
    hinder_renewal(node, 0);
    errno = fault == CONTROLLER_AWAY ? SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR
                                     : SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT;
    return false;
}

static int reply(void)
{
    return travel(REPLIES_LOST) ? SLURM_SUCCESS : SLURM_ERROR;
}

struct node *node_named(const char *name)
{
    char *end;
    unsigned long number = *name == 'n' ? strtoul(name + 1, &end, 10) : 0;

    return number && number <= world.node_count && !*end ? &world.nodes[number - 1] : NULL;
}

bool is_drained(const struct node *node)
{
    return node->record.is_drained || node->record.is_drained_as_invalid;
}

bool takes_job(const struct node *node, sg_usec limit)
{
    const struct service *slurmd = SLURMD_OF(node);

    /* The controller is slow to notice that slurmd is away. */
    return next_reservation(node, world.now).from >= world.now + limit &&
           !node->record.down_since && !node->record.reboot_issued_at && !is_drained(node) &&
           node->boot_finished_at && (is_running(slurmd) || is_changing(slurmd));
}

void register_slurmd(struct node *node)
{
    struct service *slurmd = SLURMD_OF(node);
    struct record *record = &node->record;

    if (record->registered_pid == slurmd->unit.pid || !slurmd_answers(node) ||
        (node->faults[CONTROLLER_AWAY] && !world.is_flaky))
        return;
    bool is_rejected = strikes(node, REGISTRATION_REJECTED, EVERYTHING);

    trace(node, "slurmd's registration is %s", is_rejected ? "rejected" : "accepted");
    record->registered_pid = slurmd->unit.pid;
    record->slurmd_started = instance_of(slurmd)->started_at;
    /* The node need only be no worse than when it was closed. */
    record->is_rejection_ours = is_rejected && slurmd->is_ours &&
                                !(node->fenced_until && node->was_closed_invalid) &&
                                (record->is_rejection_ours || !record->is_invalid);
    record->is_invalid = is_rejected;
    record->is_drained_as_invalid |= is_rejected;
    if (record->reboot_issued_at <= node->booted_at)
        record->reboot_issued_at = 0;
    if (world.returns_to_service)
        record->down_since = 0;
    observe(node);
}

void resume_node(struct node *node)
{
    struct record *record = &node->record;

    /* The administrator waits for the end of a reboot. */
    if (record->reboot_issued_at || record->is_reboot_ours)
        return;
    if (is_drained(node) && !record->is_invalid)
        node->undrained_at = world.now;
    record->down_since = 0;
    record->is_drained = record->has_changed_reason = record->has_timed_out = false;
    record->is_drained_as_invalid = record->is_invalid;
}

/* Reboots */

void call_off_reboot(struct node *node)
{
    struct maintenance *reboot = &node->maintenance[REBOOT];

    if (node->record.is_reboot_ours) {
        end_maintenance(node, REBOOT, "has not rebooted");
        /* An order that is gone before we could store it has left no trace. */
        if (node->fault_struck_at >= reboot->began_at || world.now < reboot->began_at + SG_SEC)
            accept_failure(node, reboot);
    }
    node->record.reboot_pending_since = 0;
    node->record.is_reboot_ours = false;
}

static void issue_reboot(struct node *node)
{
    struct record *record = &node->record;
    bool stays_away = world.events_left && dice(8) == 0;

    record->is_reboot_ours = false;
    record->reboot_pending_since = record->down_since = 0;
    record->reboot_issued_at = world.now;
    record->has_changed_reason = record->is_drained;
    if (strikes(node, REBOOTS_LOST, EVERYTHING)) {
        trace(node, "the reboot is issued, and lost");
        return;
    }
    count_if(stays_away, "reboot", "the node stays away for longer than its fence");
    /* If a crash has just undone the renewal, the boot closes the node again. */
    promise(!is_fenced(node) || end_of_fence(node) > world.now + 20 * SG_MINUTE ||
                world.reservations_lost_at + SG_MINUTE > world.now,
            "the fence would not last through the boot");
    reboot_node(node, stays_away ? SG_HOUR : dice(120) * SG_SEC);
}

static void follow_reboot(void *argument)
{
    struct node *node = argument;
    struct record *record = &node->record;
    sg_usec ordered_at = record->reboot_pending_since;

    sleep_for(dice(4) ? SG_SEC << dice(5) : SG_MSEC);
    while (record->reboot_pending_since == ordered_at && has_job(node, ANY_WORK))
        sleep_for(10 * SG_SEC);
    if (!ordered_at || record->reboot_pending_since != ordered_at)
        return;
    issue_reboot(node);
    sg_usec issued_at = record->reboot_issued_at;

    sleep_for(RESUME_TIMEOUT);
    if (record->reboot_issued_at != issued_at)
        return;
    trace(node, "the controller sets the node down: reboot timed out");
    record->reboot_issued_at = 0;
    record->down_since = world.now;
    record->has_timed_out = true;
    if (node->maintenance[REBOOT].is_under_way)
        end_maintenance(node, REBOOT, "has not rebooted");
}

int order_reboot(struct node *node)
{
    before_effect("the order to reboot");
    if (!travel(CONTROLLER_AWAY))
        return 1;
    trace(node, "orders a reboot");
    begin_maintenance(node, REBOOT, 0);
    node->record.reboot_pending_since = world.now;
    node->record.is_reboot_ours = true;
    spawn(NULL, "the controller's reboot", 0, follow_reboot, node);
    after_effect("the order to reboot");
    return !travel(REPLIES_LOST);
}

/* The configuration */

slurm_conf_t *slurm_conf_lock(void);
void slurm_conf_unlock(void);
char *slurm_conf_get_nodename(const char *host);
char *slurm_conf_get_hostname(const char *node);
char *slurm_conf_expand_slurmd_path(const char *path, const char *node, const char *host);
char *slurm_conf_get_aliased_nodename(void);
char *slurm_get_extra_conf_path(char *name);
void slurm_reset_alias(char *node, char *address, char *host);

FAKE(void, slurm_init, const char *conf)
{
}

FAKE(slurm_conf_t *, slurm_conf_lock, void)
{
    static slurm_conf_t conf = {.slurm_conf = "/etc/slurm/slurm.conf",
                                .plugstack = "/etc/slurm/plugstack.conf",
                                .plugindir = "/usr/lib/slurm",
                                .authtype = "auth/munge",
                                .reboot_program = "/usr/sbin/reboot",
                                .slurmd_timeout = 300,
                                .version = SLURM_VERSION_TEXT};

    conf.resume_timeout = (uint16_t)(RESUME_TIMEOUT / SG_SEC);
    conf.ret2service = world.returns_to_service ? 2 : 0;
    conf.health_check_program = world.has_health_check ? "/site/health-check" : NULL;
    return &conf;
}

FAKE(void, slurm_conf_unlock, void)
{
}

FAKE(char *, slurm_conf_get_nodename, const char *host)
{
    return current->node->name;
}

FAKE(char *, slurm_conf_get_hostname, const char *node)
{
    return current->node->name;
}

FAKE(char *, slurm_conf_expand_slurmd_path, const char *path, const char *node, const char *host)
{
    return SPOOL_DIR;
}

FAKE(char *, slurm_conf_get_aliased_nodename, void)
{
    return NULL;
}

FAKE(char *, slurm_get_extra_conf_path, char *name)
{
    return text_of("/etc/slurm/%s", name);
}

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0)
FAKE(int, slurm_update_suspend_exc_nodes, char *nodes, update_mode_t mode)
{
    not_simulated("power saving");
}
#endif

FAKE(void, slurm_reset_alias, char *node, char *address, char *host)
{
}

FAKE(int, slurm_load_ctl_conf, time_t since, slurm_conf_t **conf)
{
    *conf = __wrap_slurm_conf_lock();
    return travel(CONTROLLER_AWAY) ? reply() : SLURM_ERROR;
}

/* Nodes. The helper's calloc() lasts until it ends. */

static void *for_helper(const void *object, size_t size)
{
    void *copy = calloc(1, size);

    if (!copy)
        abort();
    return memcpy(copy, object, size);
}

#define FOR_HELPER(type, ...) for_helper(&(type){__VA_ARGS__}, sizeof(type))

FAKE(int, slurm_load_partitions, time_t since, partition_info_msg_t **all, uint16_t flags)
{
    static char nodes[32];

    SG_FORMAT(nodes, "n[1-%u]", world.claimed_count ? world.claimed_count : world.node_count);
    *all = FOR_HELPER(partition_info_msg_t, .record_count = 1,
                      .partition_array = FOR_HELPER(
                          partition_info_t, .name = "all", .nodes = nodes,
                          .total_nodes = world.node_count,
                          .total_cpus = (world.node_count + world.has_bigger_node) * CPUS,
                          .resume_timeout = NO_VAL16, .suspend_time = NO_VAL, .max_time = INFINITE,
                          .default_time = world.lacks_default_limit ? NO_VAL : 60));
    return travel(CONTROLLER_AWAY) ? reply() : SLURM_ERROR;
}

static uint32_t state_of(const struct node *node)
{
    const struct record *record = &node->record;
    uint32_t state = record->down_since || record->reboot_issued_at      ? NODE_STATE_DOWN
                     : has_job(node, PHASE(ALLOCATED) | PHASE(STEPPING)) ? NODE_STATE_ALLOCATED
                                                                         : NODE_STATE_IDLE;

    return state | (node->is_powered_down ? NODE_STATE_POWERED_DOWN : 0) |
           (has_job(node, PHASE(COMPLETING) | PHASE(IN_EPILOG)) ? NODE_STATE_COMPLETING : 0) |
           (is_drained(node) ? NODE_STATE_DRAIN : 0) |
           (record->is_invalid ? NODE_STATE_INVALID_REG : 0) |
           (record->reboot_pending_since ? NODE_STATE_REBOOT_REQUESTED : 0) |
           (record->reboot_issued_at ? NODE_STATE_REBOOT_ISSUED : 0) |
           (node->is_up ? 0 : NODE_STATE_NO_RESPOND);
}

static char *reason_of(const struct node *node)
{
    const struct record *record = &node->record;

    return record->is_drained_as_invalid                 ? "gres/gpu count too low"
           : record->has_timed_out && record->down_since ? "reboot timed out"
           : record->has_changed_reason                  ? SITE_REASON " : reboot issued"
           : record->down_since || is_drained(node)      ? SITE_REASON
                                                         : NULL;
}

static node_info_t describe(struct node *node)
{
    return (node_info_t){.name = node->name,
                         .node_addr = node->name,
                         .node_state = state_of(node),
                         .cpus = CPUS,
                         .cpus_efctv = CPUS,
                         .reason = reason_of(node),
                         .comment = node->record.comment,
                         .boot_time = (time_t)(node->booted_at / SG_SEC),
                         .slurmd_start_time = (time_t)(node->record.slurmd_started / SG_SEC)};
}

static node_info_msg_t *list_nodes(struct node *first, unsigned count)
{
    node_info_t *array = calloc(count, sizeof(*array));

    for (unsigned i = 0; array && i < count; i++)
        array[i] = describe(first + i);
    return FOR_HELPER(node_info_msg_t, .last_update = (time_t)(world.now / SG_SEC),
                      .record_count = count, .node_array = array);
}

FAKE(int, slurm_load_node, time_t since, node_info_msg_t **all, uint16_t flags)
{
    if (!travel(CONTROLLER_AWAY))
        return SLURM_ERROR;
    *all = list_nodes(world.nodes, world.node_count);
    return reply();
}

FAKE(int, slurm_load_node_single, node_info_msg_t **all, char *name, uint16_t flags)
{
    struct node *node = node_named(name);

    if (!travel(CONTROLLER_AWAY))
        return SLURM_ERROR;
    if (!node)
        return fail_with(ESLURM_INVALID_NODE_NAME);
    sg_usec shown_at = world.now;

    *all = list_nodes(node, 1);
    if (count_if(node->record.reboot_pending_since, "shown", "a pending reboot"))
        node->record.reboot_shown_at = world.now;
    if (reply() != SLURM_SUCCESS)
        return SLURM_ERROR;
    count_if(node->record.down_since && world.returns_to_service, "shown",
             "a node that a start would resume");

    count_if(node->record.is_rejection_ours, "shown", "our slurmd's registration as rejected");
    if (node == current->node && current->has_turn)
        node->record.shown_at = shown_at;
    return SLURM_SUCCESS;
}

FAKE(int, slurm_update_node, update_node_msg_t *change)
{
    struct node *node = node_named(change->node_names);

    before_effect("a change of the node");
    if (!travel(CONTROLLER_AWAY))
        return SLURM_ERROR;
    promise(node == current->node, "changed another node");
    promise(change->node_state == NO_VAL,
            "drained the node, though this controller drops no drain");
    if (change->comment) {
        promise(strstr(world.config, "publish = comment"), "set the node's Comment unasked");
        node->record.comment = text_of("%s", change->comment);
    } else {
        promise(sg_equal(change->reason, SITE_REASON), "changed the reason that the site gave");
        node->record.has_changed_reason = false;
    }
    return reply();
}

FAKE(int, slurm_load_slurmd_status, slurmd_status_t **status)
{
    const struct node *node = current->node;
    bool hangs = SLURMD_OF(node)->unit.state == ACTIVE &&
                 (node->is_slurmd_mute || node->slurmd_serves_at > world.now + SG_SEC);

    work_for(hangs ? 5 * SG_SEC : SG_MSEC);
    *status = FOR_HELPER(slurmd_status_t, .pid = (uint32_t)SLURMD_OF(node)->unit.pid,
                         .version = world.has_old_slurm ? "22.05.8" : SLURM_VERSION_TEXT);
    return slurmd_answers(node) ? SLURM_SUCCESS : fail_with(SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT);
}

/* Jobs. A node is shown only its own. */

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
#define JOB_KEY slurm_step_id_t
#define ID_IN(key) (key).job_id
#define ID_OF(info) (info)->step_id.job_id
#else
#define JOB_KEY uint32_t
#define ID_IN(key) (key)
#define ID_OF(info) (info)->job_id
#endif

static char *list_nodes_of(const struct job *job)
{
    unsigned first = (unsigned)(job->first - world.nodes) + 1;
    char list[32];

    SG_FORMAT(list, "n[%u-%u]", first, first + job->node_count - 1);
    return for_helper(list, sizeof(list));
}

/* With an `id` of 0, all. */
static int load_jobs(job_info_msg_t **all, uint32_t id)
{
    if (!travel(CONTROLLER_AWAY))
        return SLURM_ERROR;
    *all = FOR_HELPER(job_info_msg_t, .job_array = calloc(JOB_PLACES, sizeof(slurm_job_info_t)));
    EACH (job, current->node->jobs) {
        if (job->phase == NO_JOB || (id && job->id != id))
            continue;
        slurm_job_info_t *info = &(*all)->job_array[(*all)->record_count++];

        ID_OF(info) = job->id;
        info->job_state = job->phase == SUSPENDED  ? JOB_SUSPENDED
                          : job->phase < SUSPENDED ? JOB_RUNNING
                                                   : JOB_COMPLETE;
        info->nodes = job->first && job->node_count > 1 ? list_nodes_of(job) : current->node->name;
        info->comment = (char *)job->comment;
        info->batch_flag = 1;
        info->restart_cnt = job->was_requeued;
        info->start_time = (time_t)(job->started_at / SG_SEC);
        info->num_nodes = job->node_count;
        info->num_cpus =
            job->node_count * (job->leaves_cores_free && !world.has_bigger_node ? 1 : CPUS);
        info->shared = JOB_SHARED_OK;
        info->partition = "all";
        info->time_limit = job->must_end > world.now + NO_LIMIT / 2 ? INFINITE : 1;
        if (job->phase == ALLOCATED || job->phase == STEPPING)
            current->node->was_filled = job->node_count > 1 && !job->leaves_cores_free;
        info->end_time = (time_t)(sg_max(job->must_end, world.now) / SG_SEC);
    }
    return id && !(*all)->record_count ? fail_with(ESLURM_INVALID_JOB_ID) : reply();
}

FAKE(int, slurm_load_jobs, time_t since, job_info_msg_t **all, uint16_t flags)
{
    return load_jobs(all, 0);
}

FAKE(int, slurm_load_job, job_info_msg_t **all, JOB_KEY key, uint16_t flags)
{
    return load_jobs(all, ID_IN(key));
}

#include "slurm/protocol.h"

static const char *const pending[] = {"nothing",  "reboot", "power-down",
                                      "power-up", "future", NULL};

/* The schema of a question or answer that is one number, string, flag or list. */
// clang-format off
#define BARE(c_type, type, items) \
    {1, sizeof(c_type), (const struct sg_member[]){{"value", type, 0, NULL, items}, {0}}}

const struct sg_schema sg_site_schema = SG_SCHEMA(1, sg_site,
    SG_MEMBER(sg_site, SG_STRING, node),
    SG_MEMBER(sg_site, SG_STRING, conf),
    SG_MEMBER(sg_site, SG_STRING, plugstack),
    SG_MEMBER(sg_site, SG_STRING, spool_dir),
    SG_MEMBER(sg_site, SG_STRING, auth),
    SG_MEMBER(sg_site, SG_STRING, plugin_dirs),
    SG_MEMBER(sg_site, SG_NAMES, plugins),
    SG_MEMBER(sg_site, SG_BOOL, reservation_scripts),
    SG_MEMBER(sg_site, SG_BOOL, serves_its_files),
    SG_MEMBER(sg_site, SG_STRING, reboot_program),
    SG_MEMBER(sg_site, SG_BOOL, reboots_from_controller),
    SG_MEMBER(sg_site, SG_NUMBER, resume_timeout),
    SG_MEMBER(sg_site, SG_NUMBER, return_to_service),
    SG_MEMBER(sg_site, SG_NUMBER, slurm_uid),
    SG_MEMBER(sg_site, SG_NUMBER, slurmd_timeout),
    SG_MEMBER(sg_site, SG_NUMBER, health_check_timeout));

static const struct sg_schema reboot_rules = SG_SCHEMA(1, sg_reboot_rules,
    SG_MEMBER(sg_reboot_rules, SG_STRING, partition),
    SG_MEMBER(sg_reboot_rules, SG_NUMBER, resume_timeout),
    SG_MEMBER(sg_reboot_rules, SG_BOOL, undrains_late_node));

const struct sg_schema sg_node_schema = SG_SCHEMA(1, sg_node,
    SG_MEMBER(sg_node, SG_STRING, name),
    SG_MEMBER(sg_node, SG_STRING, host),
    SG_MEMBER(sg_node, SG_STRING, reason),
    SG_MEMBER(sg_node, SG_NUMBER, port),
    SG_MEMBER(sg_node, SG_BOOL, allocated),
    SG_MEMBER(sg_node, SG_BOOL, completing),
    SG_MEMBER(sg_node, SG_BOOL, down),
    SG_MEMBER(sg_node, SG_BOOL, drained),
    SG_MEMBER(sg_node, SG_BOOL, invalid),
    SG_MEMBER(sg_node, SG_BOOL, would_be_resumed),
    SG_WORD_MEMBER(sg_node, pending, pending),
    SG_MEMBER(sg_node, SG_NUMBER, slurmd_started),
    SG_MEMBER(sg_node, SG_NUMBER, last_busy));

static const struct sg_schema slurmd_reply = SG_SCHEMA(1, sg_slurmd_reply,
    SG_MEMBER(sg_slurmd_reply, SG_NUMBER, pid),
    SG_MEMBER(sg_slurmd_reply, SG_STRING, version));

static const struct sg_schema slurmd_address = SG_SCHEMA(1, sg_address,
    SG_MEMBER(sg_address, SG_STRING, host),
    SG_MEMBER(sg_address, SG_NUMBER, port));

static const struct sg_schema comment = SG_SCHEMA(1, sg_node_comment,
    SG_MEMBER(sg_node_comment, SG_STRING, text),
    SG_MEMBER(sg_node_comment, SG_NUMBER, booted));

static const struct sg_schema running = SG_SCHEMA(1, sg_running,
    SG_MEMBER(sg_running, SG_NUMBER, end),
    SG_MEMBER(sg_running, SG_NUMBER, last_job),
    SG_MEMBER(sg_running, SG_BOOL, has_multi_node_job),
    SG_MEMBER(sg_running, SG_BOOL, is_filled));

static const struct sg_schema power_saving = SG_SCHEMA(1, sg_power_saving,
    SG_MEMBER(sg_power_saving, SG_BOOL, is_in_use),
    SG_MEMBER(sg_power_saving, SG_BOOL, may_power_down),
    SG_MEMBER(sg_power_saving, SG_BOOL, may_power_down_idle),
    SG_MEMBER(sg_power_saving, SG_NUMBER, suspend_seconds),
    SG_MEMBER(sg_power_saving, SG_BOOL, is_listed),
    SG_MEMBER(sg_power_saving, SG_BOOL, is_listed_on_disk),
    SG_MEMBER(sg_power_saving, SG_BOOL, list_has_counts),
    SG_MEMBER(sg_power_saving, SG_BOOL, slurm_can_change_list));

static const struct sg_schema filter = SG_SCHEMA(1, sg_host_filter,
    SG_MEMBER(sg_host_filter, SG_STRING, nodes),
    SG_MEMBER(sg_host_filter, SG_STRING, within),
    SG_MEMBER(sg_host_filter, SG_STRING, without),
    SG_MEMBER(sg_host_filter, SG_BOOL, names_each));

static const struct sg_schema partition = SG_SCHEMA(1, sg_partition,
    SG_MEMBER(sg_partition, SG_STRING, name),
    SG_MEMBER(sg_partition, SG_STRING, nodes),
    SG_MEMBER(sg_partition, SG_NUMBER, node_count),
    SG_MEMBER(sg_partition, SG_BOOL, lacks_default_limit),
    SG_MEMBER(sg_partition, SG_BOOL, has_node));

static const struct sg_schema selection = SG_SCHEMA(1, sg_selection,
    SG_MEMBER(sg_selection, SG_STRING, nodes),
    SG_MEMBER(sg_selection, SG_STRING, partition),
    SG_MEMBER(sg_selection, SG_NUMBER, by));

static const struct sg_schema cluster_node = SG_SCHEMA(1, sg_cluster_node,
    SG_MEMBER(sg_cluster_node, SG_STRING, name),
    SG_MEMBER(sg_cluster_node, SG_STRING, kernel),
    SG_MEMBER(sg_cluster_node, SG_STRING, comment),
    SG_MEMBER(sg_cluster_node, SG_STRING, reason),
    SG_MEMBER(sg_cluster_node, SG_NUMBER, slurmd_started),
    SG_MEMBER(sg_cluster_node, SG_NUMBER, booted),
    SG_MEMBER(sg_cluster_node, SG_NUMBER, jobs_end),
    SG_MEMBER(sg_cluster_node, SG_BOOL, is_busy),
    SG_MEMBER(sg_cluster_node, SG_BOOL, has_endless_job),
    SG_MEMBER(sg_cluster_node, SG_BOOL, is_silent),
    SG_MEMBER(sg_cluster_node, SG_BOOL, is_powered_down));

static const struct sg_schema job = SG_SCHEMA(1, sg_job,
    SG_MEMBER(sg_job, SG_NUMBER, id),
    SG_MEMBER(sg_job, SG_NUMBER, uid),
    SG_MEMBER(sg_job, SG_STRING, label),
    SG_MEMBER(sg_job, SG_STRING, comment),
    SG_MEMBER(sg_job, SG_NUMBER, start),
    SG_MEMBER(sg_job, SG_NUMBER, end),
    SG_MEMBER(sg_job, SG_STRING, hosts),
    SG_MEMBER(sg_job, SG_STRING, first_node),
    SG_MEMBER(sg_job, SG_BOOL, is_suspended),
    SG_MEMBER(sg_job, SG_BOOL, was_requeued),
    SG_MEMBER(sg_job, SG_BOOL, has_script),
    SG_MEMBER(sg_job, SG_BOOL, is_heterogeneous),
    SG_MEMBER(sg_job, SG_BOOL, is_from_scrontab),
    SG_MEMBER(sg_job, SG_NAMES, late_nodes));

static const struct sg_schema job_signal = SG_SCHEMA(1, sg_signal,
    SG_MEMBER(sg_signal, SG_STRING, job),
    SG_MEMBER(sg_signal, SG_NUMBER, number),
    SG_MEMBER(sg_signal, SG_BOOL, is_for_batch));

static const struct sg_schema cluster = SG_SCHEMA(1, sg_cluster,
    SG_MEMBER(sg_cluster, SG_NUMBER, now),
    SG_ROWS_MEMBER(sg_cluster, nodes, &cluster_node),
    SG_LIST_MEMBER(sg_cluster, late_jobs, &job),
    SG_MEMBER(sg_cluster, SG_BOOL, jobs_are_hidden),
    SG_MEMBER(sg_cluster, SG_BOOL, reservations_may_be_hidden));

static const struct sg_schema reservation = SG_SCHEMA(1, sg_reservation,
    SG_MEMBER(sg_reservation, SG_STRING, name),
    SG_MEMBER(sg_reservation, SG_STRING, nodes),
    SG_MEMBER(sg_reservation, SG_NUMBER, node_count),
    SG_MEMBER(sg_reservation, SG_NUMBER, start),
    SG_MEMBER(sg_reservation, SG_NUMBER, end),
    SG_MEMBER(sg_reservation, SG_STRING, users),
    SG_MEMBER(sg_reservation, SG_BOOL, is_maint),
    SG_MEMBER(sg_reservation, SG_BOOL, is_overlap),
    SG_MEMBER(sg_reservation, SG_BOOL, has_all_nodes),
    SG_MEMBER(sg_reservation, SG_BOOL, is_flex),
    SG_MEMBER(sg_reservation, SG_BOOL, is_floating),
    SG_MEMBER(sg_reservation, SG_BOOL, has_any_nodes),
    SG_MEMBER(sg_reservation, SG_BOOL, covers_node),
    SG_MEMBER(sg_reservation, SG_STRING, burst_buffer),
    SG_MEMBER(sg_reservation, SG_STRING, comment));

static const struct sg_schema reservations = SG_SCHEMA(1, sg_reservation_list,
    SG_MEMBER(sg_reservation_list, SG_NUMBER, now),
    SG_ROWS_MEMBER(sg_reservation_list, all, &reservation));

static const struct sg_schema change = SG_SCHEMA(1, sg_reservation_change,
    SG_MEMBER(sg_reservation_change, SG_STRING, name),
    SG_MEMBER(sg_reservation_change, SG_STRING, nodes),
    SG_MEMBER(sg_reservation_change, SG_STRING, burst_buffer),
    SG_MEMBER(sg_reservation_change, SG_NUMBER, start),
    SG_MEMBER(sg_reservation_change, SG_NUMBER, end),
    SG_MEMBER(sg_reservation_change, SG_NUMBER, minutes),
    SG_MEMBER(sg_reservation_change, SG_BOOL, over_jobs));

const struct sg_schema sg_number_schema = BARE(uint64_t, SG_NUMBER, NULL);
static const struct sg_schema string = BARE(const char *, SG_STRING, NULL);
static const struct sg_schema flag = BARE(bool, SG_BOOL, NULL);
static const struct sg_schema names = BARE(struct sg_names, SG_NAMES, NULL);
static const struct sg_schema jobs = BARE(struct sg_jobs, SG_LIST, &sg_number_schema);
static const struct sg_schema job_list = BARE(struct sg_job_list, SG_LIST, &job);
static const struct sg_schema filters = BARE(struct sg_host_filters, SG_LIST, &filter);
static const struct sg_schema partitions = BARE(struct sg_partitions, SG_LIST, &partition);

/* Time enough for libslurm to give up on one controller and reach its backup. */
#define CONTROLLER 30, "the controller does not answer; check slurmctld with scontrol ping"
/* Reports are not worth holding up the runner or a person for long. */
#define AT_ONCE(seconds) seconds, "the controller does not answer within " #seconds " s"
#define FILES 10, "reading Slurm's configuration hangs; check its file system or, without a " \
                  "slurm.conf, the controller"

const struct sg_operation_type sg_operations[] = {
    [SG_READ_SITE] = {"site", NULL, &sg_site_schema, FILES},
    [SG_PING_SLURMD] = {"ping", &slurmd_address, &slurmd_reply, 15, "slurmd does not answer"},
    [SG_FILTER_HOSTS] = {"filter-hosts", &filters, &names, FILES},
    [SG_ASK_NODE] = {"node", NULL, &sg_node_schema, CONTROLLER},
    [SG_PEEK_NODE] = {"peek-node", NULL, &sg_node_schema, AT_ONCE(2)},
    [SG_PEEK_PRESENCE] = {"presence", NULL, &sg_number_schema, AT_ONCE(5)},
    [SG_PEEK_COMMENT] = {"comment", NULL, &comment, AT_ONCE(5)},
    [SG_PEEK_REBOOT_RULES] = {"reboot-rules", NULL, &reboot_rules, AT_ONCE(5)},
    [SG_SET_COMMENT] = {"set-comment", &string, NULL, AT_ONCE(5)},
    [SG_SET_REASON] = {"set-reason", &string, NULL, CONTROLLER},
    [SG_DRAIN_NODE] = {"drain", &string, NULL, CONTROLLER},
    [SG_ASK_JOBS_END] = {"jobs-end", &jobs, &running, CONTROLLER},
    [SG_ASK_LAST_JOB_END] = {"last-job-end", NULL, &sg_number_schema, CONTROLLER},
    [SG_PEEK_JOBS_END] = {"peek-jobs-end", &jobs, &running, AT_ONCE(5)},
    [SG_ASK_JOBS] = {"jobs", &jobs, &job_list, CONTROLLER},
    [SG_SIGNAL_JOB] = {"signal", &job_signal, NULL, CONTROLLER},
    [SG_ASK_POWER_SAVING] = {"power-saving", NULL, &power_saving, CONTROLLER},
    [SG_SET_KEPT_ON] = {"set-kept-on", &flag, NULL, CONTROLLER},
    [SG_COUNT_NODES] = {"count-nodes", NULL, &sg_number_schema, CONTROLLER},
    [SG_LIST_NODES] = {"nodes", NULL, &string, CONTROLLER},
    [SG_LIST_PARTITIONS] = {"partitions", NULL, &partitions, CONTROLLER},
    [SG_ASK_CLUSTER] = {"cluster", &selection, &cluster, CONTROLLER},
    [SG_LIST_RESERVATIONS] = {"reservations", NULL, &reservations, CONTROLLER},
    [SG_PEEK_RESERVATIONS] = {"peek-reservations", NULL, &reservations, AT_ONCE(5)},
    [SG_MAKE_RESERVATION] = {"make-reservation", &change, NULL, CONTROLLER},
    [SG_CHANGE_RESERVATION] = {"change-reservation", &change, NULL, CONTROLLER},
    [SG_REMOVE_RESERVATION] = {"remove-reservation", &string, NULL, CONTROLLER},
};
// clang-format on

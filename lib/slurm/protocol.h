/*
 * What passes between the library and slurmguard-controller, the one program that links libslurm.
 * That library exits, stalls and changes with each Slurm release, so it is kept in a process that
 * can be killed. Both sides come from one build: this is no public interface.
 *
 *     SLURM_CONF=FILE slurmguard-controller OPERATION NODE [QUESTION...]
 *
 * The question is a line of JSON, in pieces if it is too long for one argument. The answer is a
 * line of JSON on standard output. With any status below but "done", the cause is
 * a line there instead. With another status libslurm has exited, and said why on standard error.
 */
#pragma once

#include "base/schema.h"

/* Each with its question and its answer. One that "peeks" gives up soon. */
enum sg_operation {
    /* These do not go to the controller. */
    SG_READ_SITE,    /* -, sg_site */
    SG_PING_SLURMD,  /* sg_address, sg_slurmd_reply */
    SG_FILTER_HOSTS, /* sg_host_filters, sg_names: a host list for each filter */

    SG_ASK_NODE,          /* -, sg_node */
    SG_PEEK_NODE,         /* -, sg_node */
    SG_PEEK_PRESENCE,     /* -, uint64_t: an sg_presence */
    SG_PEEK_COMMENT,      /* -, sg_node_comment */
    SG_PEEK_REBOOT_RULES, /* -, sg_reboot_rules */
    SG_SET_COMMENT,       /* string, - */
    SG_SET_REASON,        /* string, - */
    SG_DRAIN_NODE,        /* string: the reason, - */
    SG_ASK_JOBS_END,      /* sg_jobs, sg_running */
    SG_PEEK_JOBS_END,     /* sg_jobs, sg_running */
    SG_ASK_LAST_JOB_END,  /* -, uint64_t: of any job that has had the node, or 0; it loads all jobs
                           */
    SG_ASK_JOBS,          /* sg_jobs, sg_job_list: those of them that hold the node */
    SG_SIGNAL_JOB,        /* sg_signal, - */
    SG_ASK_POWER_SAVING,  /* -, sg_power_saving */
    SG_SET_KEPT_ON,       /* bool: whether the node is to be in SuspendExcNodes, - */

    SG_COUNT_NODES,     /* -, uint64_t */
    SG_LIST_NODES,      /* -, string: a host list of all */
    SG_LIST_PARTITIONS, /* -, sg_partitions */
    SG_ASK_CLUSTER,     /* sg_selection, sg_cluster */

    /* Use these through slurm/reservations.h. */
    SG_LIST_RESERVATIONS,  /* -, sg_reservation_list */
    SG_PEEK_RESERVATIONS,  /* -, sg_reservation_list */
    SG_MAKE_RESERVATION,   /* sg_reservation_change, - */
    SG_CHANGE_RESERVATION, /* sg_reservation_change, - */
    SG_REMOVE_RESERVATION, /* string: its name, - */
    SG_OPERATION_COUNT,
};

struct sg_operation_type {
    const char *name;
    const struct sg_schema *question, *answer; /* either may be NULL */
    unsigned seconds;
    const char *silence; /* who is to blame after that time */
};

extern const struct sg_operation_type sg_operations[SG_OPERATION_COUNT];

/* The exit status. The library also uses these for its own refusals. */
enum sg_answer {
    SG_ANSWER_DONE = 0,
    SG_ANSWER_BUSY = 10,     /* a job is in the way */
    SG_ANSWER_TAKEN = 11,    /* a reservation of that name exists, or every slot does */
    SG_ANSWER_ENDLESS = 12,  /* a job has no end that could be planned for */
    SG_ANSWER_DENIED = 13,   /* the controller said no for another reason */
    SG_ANSWER_FAILED = 14,   /* this leaves open whether the controller acted */
    SG_ANSWER_INVALID = 15,  /* no such node, partition or reservation */
    SG_ANSWER_HELD = 16,     /* the node is held on the controller */
    SG_ANSWER_STUCK = 17,    /* nodes that have failed hold every slot */
    SG_ANSWER_RESERVED = 18, /* a reservation of the site's is in the way */
};

/* How to reach this node's slurmd and its controller, also while that slurmd is down. */
struct sg_address {
    const char *node;
    const char *host; /* slurmd's address as the controller has it; "" if it was not asked */
    const char *conf; /* "": wherever libslurm finds it */
    const char *library_path;
    uint64_t port; /* slurmd's; 0: as configured for all nodes */
};

#define SG_NO_ADDRESS ((struct sg_address){"", "", "", "", 0})

/* Slurm's configuration as it is on disk. */
struct sg_site {
    const char *node; /* "" if this host is none of its nodes */
    const char *conf, *plugstack, *spool_dir, *auth;
    const char *plugin_dirs;  /* separated by ':' */
    struct sg_names plugins;  /* the files that a new slurmd loads from there */
    bool reservation_scripts; /* a ResvProlog or ResvEpilog */
    bool serves_its_files;    /* the controller does, to configless hosts */
    const char *reboot_program;
    bool reboots_from_controller; /* the program runs there, and gets the node as its argument */
    uint64_t resume_timeout;      /* seconds */
    uint64_t return_to_service;
    uint64_t slurm_uid;            /* of SlurmUser */
    uint64_t slurmd_timeout;       /* seconds */
    uint64_t health_check_timeout; /* seconds; 0 without a HealthCheckProgram */
};

/* How the controller treats a reboot of this node. */
struct sg_reboot_rules {
    const char *partition;   /* whose ResumeTimeout counts; "" if the cluster's does */
    uint64_t resume_timeout; /* that partition's, in seconds */
    bool undrains_late_node; /* and returns it to service, with no sign of that */
};

/* What the controller is about to do with the node, or waits for. */
enum sg_pending {
    SG_NOTHING_PENDING,
    SG_PENDING_REBOOT,
    SG_PENDING_POWER_DOWN,
    SG_PENDING_POWER_UP,
    SG_PENDING_FUTURE,
};

/* The controller's view of the node. */
struct sg_node {
    const char *name; /* with slurmd -F, only the controller knows it */
    const char *host, *reason;
    uint64_t port;
    bool allocated, completing;
    bool down, drained, invalid;
    bool would_be_resumed; /* it was set down, and a registration would undo that */
    enum sg_pending pending;
    int64_t slurmd_started; /* by the node's clock, as its last registration said; 0 if none did */
    int64_t last_busy;      /* when a job last ended on it, or it was last returned to service */
};

/* What the running slurmd says of itself. */
struct sg_slurmd_reply {
    uint64_t pid;
    const char *version;
};

/* How the controller sees another node. */
enum sg_presence {
    SG_IS_UP,
    SG_IS_DOWN,
    SG_IS_GONE, /* deleted or powered down */
};

struct sg_node_comment {
    const char *text;
    int64_t booted;
};

/* Each costs a request. With none, every job of the cluster is loaded. */
struct sg_jobs SG_LIST_OF(uint64_t);
/* For more, one list of all jobs is cheaper than a request for each. */
#define SG_FEW_JOBS 16

/* One that runs or is suspended. */
struct sg_job {
    uint64_t id, uid;
    const char *label; /* as squeue shows it: "12", or "12_3" for a task of an array */
    const char *comment;
    int64_t start;
    int64_t end;                    /* 0: it has no time limit, or is suspended */
    const char *hosts, *first_node; /* a host list, and its first name */
    bool is_suspended, was_requeued, has_script, is_heterogeneous, is_from_scrontab;
    struct sg_names late_nodes; /* in sg_cluster: the selected ones among its nodes */
};

struct sg_job_list SG_LIST_OF(struct sg_job);

struct sg_signal {
    const char *job; /* its label */
    uint64_t number;
    bool is_for_batch; /* the batch script gets it, and otherwise the steps */
};

/* Those of them that run on the node. */
struct sg_running {
    int64_t end;       /* when all must have ended; 0 if there is none */
    uint64_t last_job; /* which ends then */
    bool has_multi_node_job;
    bool is_filled; /* by such a job alone, which leaves no core free */
};

/* All is false, and costs no request, unless slurm.conf has a SuspendProgram. */
struct sg_power_saving {
    bool is_in_use;
    bool may_power_down;               /* this node, even while it is reserved */
    bool may_power_down_idle;          /* while no reservation of it has begun */
    uint64_t suspend_seconds;          /* after it has been idle for so long */
    bool is_listed, is_listed_on_disk; /* in SuspendExcNodes */
    bool list_has_counts;              /* then it cannot be changed */
    bool slurm_can_change_list;
};

#define SG_ALL_NODES "ALL"

/* Each is a host list. The result has those of `nodes` that are `within` and not `without`. */
struct sg_host_filter {
    const char *nodes;
    const char *within; /* may be SG_ALL_NODES */
    const char *without;
    bool names_each; /* the result is "n1,n2", and not "n[1-2]" */
};

struct sg_host_filters SG_LIST_OF(struct sg_host_filter);

struct sg_partition {
    const char *name, *nodes;
    uint64_t node_count;
    bool has_node;            /* the one that has asked */
    bool lacks_default_limit; /* a job that names no time limit gets none */
};

struct sg_partitions SG_LIST_OF(struct sg_partition);

/* A text may be "", and a time 0. */
struct sg_selection {
    const char *nodes; /* a host list */
    const char *partition;
    int64_t by; /* a job that may run beyond it is late */
};

struct sg_cluster_node {
    const char *name, *kernel, *comment, *reason;
    int64_t slurmd_started, booted;
    int64_t jobs_end;
    bool is_busy, has_endless_job, is_silent, is_powered_down;
};

/* The selected nodes, in at most three requests however many there are. */
struct sg_cluster {
    int64_t now;
    struct SG_LIST_OF(struct sg_cluster_node) nodes; /* in the controller's order */
    struct sg_job_list late_jobs;
    bool jobs_are_hidden, reservations_may_be_hidden; /* by PrivateData */
};

/* As the controller shows it. It does not show whether jobs run in it. */
struct sg_reservation {
    const char *name;
    const char *nodes; /* a host list, or "" */
    int64_t start, end;
    const char *users;                        /* a list with commas, or "" */
    bool is_maint, is_overlap, has_all_nodes; /* its flags */
    bool is_flex, is_floating, has_any_nodes;
    bool covers_node; /* the one that has asked */
    const char *burst_buffer, *comment;
    uint64_t node_count;

    uint64_t number; /* from slurm/reservations.h: of a fence that has one, or 0 */
};

struct sg_reservation_list {
    int64_t now; /* by the controller's clock, as all its times are */
    struct SG_LIST_OF(struct sg_reservation) all;
};

/* It is for root, and has the flag OVERLAP. What is 0 or "" is left as it is, or to Slurm. */
struct sg_reservation_change {
    const char *name;
    const char *nodes; /* a new one without these has none */
    const char *burst_buffer;
    int64_t start, end;
    uint64_t minutes; /* in place of `end` */
    bool over_jobs;
};

extern const struct sg_schema sg_site_schema, sg_node_schema, sg_number_schema;

/* The helper's exit status when it is given no operation. */
#define SG_HELPER_USAGE 2

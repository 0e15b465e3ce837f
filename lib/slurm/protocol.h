/*
 * What passes between the library and slurmguard-controller, the one program that links libslurm.
 * That library exits, stalls and changes with each Slurm release, so it is kept in a process that
 * can be killed. Both sides come from one build: this is no public interface.
 *
 *     SLURM_CONF=FILE slurmguard-controller OPERATION NODE [ARGUMENT...]
 *
 * The answer is a line of JSON on standard output. With any status below but "done", the cause is
 * a line there instead. With another status libslurm has exited, and said why on standard error.
 */
#pragma once

#include "base/schema.h"

/* How long one of the max_concurrent slots lasts, unless it is renewed or lifted. */
#define SG_SLOT_SECONDS 3600

/* The exit status. */
enum sg_answer {
    SG_ANSWER_DONE = 0,
    SG_ANSWER_BUSY = 10,    /* a job is in the way */
    SG_ANSWER_TAKEN = 11,   /* other nodes hold every lease */
    SG_ANSWER_ENDLESS = 12, /* a job has no end that could be planned for */
    SG_ANSWER_DENIED = 13,  /* the controller said no for another reason */
    SG_ANSWER_FAILED = 14,  /* this leaves open whether the controller acted */
    SG_ANSWER_INVALID = 15, /* the user's list of nodes, or a partition's name */
    SG_ANSWER_HELD = 16,    /* the node is held on the controller */
    SG_ANSWER_STUCK = 17,   /* nodes that have failed hold every slot */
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

extern const struct sg_schema sg_reboot_rules_schema;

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
};

/* What the running slurmd says of itself. */
struct sg_slurmd_reply {
    uint64_t pid;
    const char *version;
};

/* The fence, as it should be. */
struct sg_fence_order {
    uint64_t seconds;       /* from now, at least */
    uint64_t slots;         /* the value of max_concurrent in nodes; 0: the node takes none */
    const char *partitions; /* those with slots of their own, as "big:1,gpu:10%"; or "" */
    bool is_for_maintenance;
    bool over_jobs;
    bool needs_slot; /* otherwise the node is closed also if none is free */
    bool obeys_hold;
    bool has_failed; /* other nodes see this in its slot */
};

/* What raising the fence has found. */
struct sg_fence_report {
    bool was_up;
    int64_t age; /* seconds */
    bool is_held;
    bool saves_power;        /* the site does, and the fence is for maintenance */
    const char *power_fault; /* why the node cannot be kept on; or "" */
    uint64_t reservations;   /* how many the controller had to list */
};

enum sg_marker_kind {
    SG_HOLD_MARKER,
    SG_TRIAL_MARKER,
    SG_SLOT_MARKER,
    SG_POWER_MARKER,
};

/* Ends with NULL. */
extern const char *const sg_marker_kinds[];

#define SG_MARKER_STATES 8
#define SG_ALL_NODES "ALL"

/* A note that nodes leave for each other on the controller. Times are by the controller's clock. */
struct sg_marker {
    enum sg_marker_kind kind;
    const char *key;     /* unique in its kind; of [A-Za-z0-9_.-] */
    const char *nodes;   /* a host list, or SG_ALL_NODES; it goes when the last one is deleted */
    int64_t since;       /* now, or in the last years */
    int64_t until;       /* from then on it does not count; 0 or over five years: never */
    uint64_t state;      /* below SG_MARKER_STATES */
    const char *comment; /* set once; Slurm before 23.02 drops it */
    bool covers_node;    /* the one that has asked */
};

struct sg_markers SG_LIST_OF(struct sg_marker);

struct sg_marker_list {
    int64_t now;
    struct sg_markers markers;
};

enum sg_marker_verb {
    SG_MAKE_MARKER,
    SG_CHANGE_MARKER,
    SG_REMOVE_MARKER,
};

/* Which nodes to hold or release. */
struct sg_hold_order {
    const char *nodes, *partition; /* one is ""; `nodes` may be SG_ALL_NODES */
    const char *who, *reason;
    uint64_t seconds; /* 0: until released */
};

/* The jobs that run on a node. */
struct sg_running {
    int64_t end;                /* when all must have ended; 0 if there is none */
    bool is_one_multi_node_job; /* there is one job, and it has other nodes too */
};

/* A waiting node's reservation, as it should be. */
struct sg_gap_plan {
    int64_t start;   /* 0 only asks whether the node could have one */
    int64_t length;  /* seconds */
    uint64_t leases; /* so many nodes may have such a gap at once; 0: it needs no lease */
    bool over_jobs;  /* it may begin before the running jobs end */

    /* A gap is of no use while failed nodes hold these; see struct sg_fence_order. */
    uint64_t slots;
    const char *partitions;
    int64_t maintenance_seconds; /* the longest that it may take; 0 for the slots of restarts */
};

struct sg_number {
    uint64_t value;
};

extern const struct sg_schema sg_site_schema, sg_node_schema, sg_slurmd_reply_schema,
    sg_running_schema, sg_gap_plan_schema, sg_number_schema, sg_fence_order_schema,
    sg_fence_report_schema, sg_marker_schema, sg_marker_list_schema, sg_hold_order_schema;

/* The helper's exit status when it is given no operation. */
#define SG_HELPER_USAGE 2

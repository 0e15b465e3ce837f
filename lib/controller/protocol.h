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
    SG_ANSWER_INVALID = 15, /* the user's list of nodes */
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

/* An overdue node's reservation, as it should be. */
struct sg_gap_plan {
    int64_t start;
    int64_t length;    /* seconds */
    uint64_t leases;   /* so many nodes may have a gap at once */
    bool may_be_taken; /* by a node whose gap would begin much sooner */
};

struct sg_number {
    uint64_t value;
};

extern const struct sg_schema sg_site_schema, sg_node_schema, sg_slurmd_reply_schema,
    sg_number_schema;

/* The helper's exit status when it is given no operation. */
#define SG_HELPER_USAGE 2

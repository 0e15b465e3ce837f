/*
 * What passes between the library and slurmguard-controller, the one program that links libslurm.
 * That library exits, stalls and changes with each Slurm release, so it is kept in a process that
 * can be killed. Both sides come from one build: this is no public interface.
 *
 *     SLURM_CONF=FILE slurmguard-controller OPERATION NODE [ARGUMENT...]
 *
 * The answer is a line of JSON on standard output, the cause of a failure a line on standard error.
 */
#pragma once

#include <limits.h>

#include "base/schema.h"

/* How long one of the max_concurrent slots lasts, unless it is lifted. */
#define SG_SLOT_SECONDS 3600

/* The exit status. Any other is a failure, which leaves open whether the controller acted. */
enum sg_answer {
    SG_ANSWER_FAILED = -1,
    SG_ANSWER_DONE = 0,
    SG_ANSWER_BUSY = 10,    /* a job is in the way */
    SG_ANSWER_TAKEN = 11,   /* other nodes hold every lease */
    SG_ANSWER_ENDLESS = 12, /* a job has no end that could be planned for */
};

/* How to reach this node's slurmd and its controller, also while that slurmd is down. */
struct sg_address {
    char node[SG_NAME_MAX];
    char conf[PATH_MAX]; /* "": wherever libslurm finds it */
    char library_path[PATH_MAX];
    uint64_t port;    /* slurmd's; 0: as configured for all nodes */
    bool is_assigned; /* to a slurmd -F by the controller, so slurm.conf has no address for it */
};

/* Slurm's configuration as it is on disk. */
struct sg_site {
    char node[SG_NAME_MAX]; /* "" if this host is none of its nodes */
    char conf[PATH_MAX];
    char plugstack[PATH_MAX];
    char plugin_dirs[PATH_MAX]; /* separated by ':' */
    char spool_dir[PATH_MAX];
    char auth[64];
    bool reservation_scripts; /* a ResvProlog or ResvEpilog */
    uint64_t return_to_service;
    uint64_t slurmd_timeout; /* seconds */
};

/* The controller's view of the node. */
struct sg_node {
    char name[SG_NAME_MAX]; /* with slurmd -F, only the controller knows it */
    bool allocated, completing;
    uint64_t port;
};

/* What the running slurmd says of itself. */
struct sg_greeting {
    uint64_t pid;
    char version[64];
};

struct sg_number {
    uint64_t value;
};

extern const struct sg_schema sg_site_schema, sg_node_schema, sg_greeting_schema, sg_number_schema;

/* What the controller knows of every node, in at most four requests however many there are. */
#pragma once

#include "rollout/fleet/fleet.h"
#include "slurm/protocol.h"

struct central_hold {
    struct sg_marker marker;
    struct sg_fleet_nodes nodes;
};

struct running_job {
    uint32_t id, uid;
    int64_t end; /* 0: it has no time limit, or is suspended */
    struct sg_fleet_nodes nodes;
};

/* All but the trials is about the wanted nodes alone. */
struct cluster {
    struct sg_fleet_nodes nodes; /* in the controller's order */
    struct SG_LIST_OF(struct running_job) late_jobs;
    struct SG_LIST_OF(struct central_hold) holds;
    struct sg_markers trials;
    int64_t now; /* by its clock */
    bool jobs_are_hidden, reservations_may_be_hidden;
};

/* A text may be "", and a time 0. */
struct selection {
    const char *nodes; /* a host list */
    const char *partition;
    int64_t by; /* a job that may run beyond it is late */
};

/* Returns the exit status. */
int load_cluster(const struct selection *wanted, struct cluster *cluster);

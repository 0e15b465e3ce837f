/* What the controller knows of every node, in at most three requests however many there are. */
#pragma once

#include "controller/fleet.h"

struct cluster {
    struct sg_fleet_nodes nodes; /* in the controller's order */
    int64_t now;                 /* by its clock */
    bool jobs_are_hidden, reservations_may_be_hidden;
};

/* Of the nodes in the host list `wanted`, or of all if that is "". Returns the exit status. */
int load_cluster(const char *wanted, struct cluster *cluster);

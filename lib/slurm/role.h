/* Telling a compute node from the other hosts of a cluster, which often have the same packages. */
#pragma once

#include "base/context.h"
#include "config/settings.h"

enum sg_role {
    SG_COMPUTE_NODE,
    SG_CONTROLLER_HOST,
    SG_DATABASE_HOST,
    SG_LOGIN_HOST,
};

struct sg_role_words {
    const char *word; /* for JSON */
    const char *noun; /* for "this host is ..." */
};
extern const struct sg_role_words sg_role_words[];

#define SG_FOR_OTHER_HOSTS                                                                         \
    "fleet, config FILE, and request, cancel, hold or release with --nodes, --partition or --all"

/* In any doubt it is a compute node. It asks the controller only if nothing here says so. */
enum sg_role sg_find_role(struct slurmguard *guard);

/* For a command that is about this node. The error says what this host is, and what works on it. */
bool sg_is_node(struct slurmguard *guard, struct sg_error *error);

/* While slurmguard is disabled, or the host is no compute node, these guard nothing. */
const struct sg_settings *sg_settings_in_force(struct slurmguard *guard);

/* servers.c: whether the cluster depends on this host. */

/* "slurmctld" or "slurmdbd" if one runs here, or NULL. An ordinary user's does not count. */
const char *sg_find_slurm_server(struct slurmguard *guard);

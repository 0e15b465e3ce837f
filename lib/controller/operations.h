#pragma once

#include "slurm/slurm.h"
#include "slurm/slurm_errno.h"

#include "controller/protocol.h"

/* Each takes the node's name and its arguments, which end with NULL, and returns the exit status.
 */
typedef int operation(char *node, char **arguments);

operation describe_site, check_site, check_plugin;
operation describe_node, greet_slurmd, count_nodes, find_jobs_end;
operation raise_fence, find_gap_lease, reserve_gap, lift_reservations, check_right;

/* These return the exit status. */
int check_devices(const char *node);
int answer(const struct sg_schema *schema, const void *object);
int complain(int status, const char *format, ...) SG_PRINTF(2, 3);
/* Complains of Slurm's error in errno. */
int slurm_failed(const char *what);

/* Exits if the argument is missing or no number. */
uint32_t number_argument(const char *text);

/*
 * libslurm exports these in every release from 22.05 to 26.05, but slurm.h does not declare them.
 * Nothing public reads the configuration on disk, or finds a node's name as slurmd does.
 */
slurm_conf_t *slurm_conf_lock(void);
void slurm_conf_unlock(void);
char *slurm_conf_get_nodename(const char *host);
char *slurm_conf_get_aliased_nodename(void);
char *slurm_conf_get_hostname(const char *node);
char *slurm_conf_expand_slurmd_path(const char *path, const char *node, const char *host);
char *slurm_get_extra_conf_path(char *name);
int slurm_cgroup_conf_init(void);

/* This program has one thread, so the configuration needs no lock. */
slurm_conf_t *configuration(void);

#pragma once

#include "slurm/slurm.h"
#include "slurm/slurm_errno.h"

#include "slurm/protocol.h"

/* 26.05 moved the id into a structure. */
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
#define JOB_ID(job) ((job)->step_id.job_id)
#define JOB_KEY(id) ((slurm_step_id_t){.job_id = (id), .step_het_comp = NO_VAL, .step_id = NO_VAL})
#else
#define JOB_ID(job) ((job)->job_id)
#define JOB_KEY(id) (id)
#endif

/* Each takes the node's name and arguments that end with NULL, and returns the exit status. */
typedef int operation(char *node, char **arguments);

operation describe_site, describe_fleet, set_comment;
operation describe_reboot_rules, drain_node;
operation describe_node, ping_slurmd, count_nodes, find_jobs_end, set_reason;
operation raise_fence, lift_reservations, count_reservations, tidy_reservations, check_right,
    check_maintenance;
operation reserve_gap;
operation list_markers, write_marker, find_presence, hold_nodes, release_nodes;

/* main.c */

/* Only its pool is used. */
extern struct slurmguard *const memory;

/* These return the exit status. */
int answer(const struct sg_schema *schema, const void *object);
int complain(enum sg_answer status, const char *format, ...) SG_PRINTF(2, 3);
/* For an operation that goes on after a part of it has complained. */
void forget_complaint(void);

/* These exit if the argument is missing or of another kind. */
uint32_t number_argument(const char *text);
void object_argument(const char *json, const struct sg_schema *schema, void *object);

/* node.c */

/* `hosts` is a host list, or NULL. */
bool has_host(const char *hosts, const char *node);
/* Exits if there is no answer. */
const partition_info_msg_t *list_partitions(void);
/* NULL if there is none. */
const partition_info_t *find_partition(const partition_info_msg_t *all, const char *name);

/* failures.c. These explain Slurm's error in errno, and return the exit status. */

int controller_failed(const char *what);
int slurmd_failed(const char *address);

/* undeclared.c */

slurm_conf_t *configuration(void);
/* NULL if the configuration has none. */
const char *node_of_host(const char *host);
const char *spool_dir_of(const char *node, const char *host);
const char *plugstack_file(void);
/* Has slurm_load_slurmd_status() ask there. */
void aim_at_slurmd(char *node, char *address, uint32_t port);

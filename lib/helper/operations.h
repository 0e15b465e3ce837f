/* The helper does one operation and exits, so it frees nothing that libslurm returns. */
#pragma once

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#include "slurm/protocol.h"

#define SINCE(year, month) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(year, month, 0))

/* 26.05 moved the id into a structure. */
#if SINCE(26, 5)
#define JOB_ID(job) ((job)->step_id.job_id)
#define JOB_KEY(id) ((slurm_step_id_t){.job_id = (id), .step_het_comp = NO_VAL, .step_id = NO_VAL})
#else
#define JOB_ID(job) ((job)->job_id)
#define JOB_KEY(id) (id)
#endif

#define REFUSES_TO_ANSWER "the controller refuses to answer"
#define NO_HOST_LIST "expected a list of nodes such as n[1-8],n12, not \"%s\""

/* serve.c */

/* SG_OPERATION_COUNT if there is none of that name. */
enum sg_operation find_operation(const char *name);
/* Follows slurm_init(). `output` receives the answer as JSON, or else the cause. Of `memory`, only
 * the pool is used. */
enum sg_answer serve(struct slurmguard *memory, enum sg_operation operation, const char *node,
                     const char *question, const char **output);

/* slurm/protocol.h gives the types of the question and the answer. The latter begins as zeros. */
struct call {
    struct slurmguard *memory;
    char *node;
    const void *question;
    void *answer;
    struct sg_error cause;
};

typedef enum sg_answer operation_function(struct call *call);

operation_function describe_site, filter_hosts, describe_cluster;
operation_function describe_node, find_presence, read_comment, describe_reboot_rules, set_comment,
    set_reason, drain_node, ping_slurmd, find_jobs_end, find_last_job_end;
operation_function list_jobs, signal_job;
operation_function describe_power_saving, set_kept_on;
operation_function count_nodes, list_nodes, list_partitions;
operation_function list_reservations, make_reservation, change_reservation, remove_reservation;

/* hosts.c */

/* `hosts` is a host list, or NULL. */
bool has_host(const char *hosts, const char *node);
enum sg_answer load_partitions(struct call *call, partition_info_msg_t **all);

/* jobs.c */

bool holds_nodes(const slurm_job_info_t *job);

/* For each job on the node whose id is in the question, or for all. A complaint ends that. */
typedef enum sg_answer job_visitor(struct call *call, const slurm_job_info_t *job);
enum sg_answer visit_jobs(struct call *call, job_visitor *visit);

struct sg_job describe_job(struct call *call, const slurm_job_info_t *job);

/* failures.c. The last two explain Slurm's error in errno. */

enum sg_answer complain(struct call *call, enum sg_answer status, const char *format, ...)
    SG_PRINTF(3, 4);
enum sg_answer controller_failed(struct call *call, const char *what);
enum sg_answer slurmd_failed(struct call *call, const char *address);

/* undeclared.c */

slurm_conf_t *configuration(void);
/* NULL if the configuration has none. */
const char *node_of_host(const char *host);
const char *spool_dir_of(const char *node, const char *host);
const char *plugstack_file(void);
/* Has slurm_load_slurmd_status() ask there. */
void aim_at_slurmd(char *node, char *address, uint32_t port);

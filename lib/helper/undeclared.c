/*
 * All that slurmguard assumes of libslurm beyond slurm.h. Every release from 22.05 to 26.05 exports
 * these functions without declaring them. Nothing public reads the configuration on disk, or finds
 * a node's name or address as Slurm's own programs do.
 */
#include <stdlib.h>

#include "helper/operations.h"

slurm_conf_t *slurm_conf_lock(void);
void slurm_conf_unlock(void);
char *slurm_conf_get_nodename(const char *host);
char *slurm_conf_get_aliased_nodename(void);
char *slurm_conf_get_hostname(const char *node);
char *slurm_conf_expand_slurmd_path(const char *path, const char *node, const char *host);
char *slurm_get_extra_conf_path(char *name);
void slurm_reset_alias(char *node, char *address, char *host);

/* This program has one thread, so the configuration needs no lock. */
slurm_conf_t *configuration(void)
{
    slurm_conf_t *conf = slurm_conf_lock();

    slurm_conf_unlock();
    return conf;
}

/* In slurmd's own order. */
const char *node_of_host(const char *host)
{
    const char *name = slurm_conf_get_nodename(host);

    if (!name)
        name = slurm_conf_get_aliased_nodename();
    return name ? name : slurm_conf_get_nodename("localhost");
}

const char *spool_dir_of(const char *node, const char *host)
{
    return slurm_conf_expand_slurmd_path(configuration()->slurmd_spooldir, node, host);
}

const char *plugstack_file(void)
{
    return configuration()->plugstack ? configuration()->plugstack
                                      : slurm_get_extra_conf_path("plugstack.conf");
}

/* Depending on its build, libslurm goes by SLURMD_NODENAME, or by this host's name and the port. */
void aim_at_slurmd(char *node, char *address, uint32_t port)
{
    char *host = slurm_conf_get_hostname(node);

    if (port)
        configuration()->slurmd_port = port;
    slurm_reset_alias(node, address, host ? host : node);
    setenv("SLURMD_NODENAME", node, 1);
}

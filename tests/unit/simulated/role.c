/* The simulated host is always a compute node. */
#include "slurm/role.h"

bool sg_is_node(struct slurmguard *guard, struct sg_error *error)
{
    (void)guard;
    (void)error;
    return true;
}
